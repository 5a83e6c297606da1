"""Running an agent's program for a moment, to ask it something."""

import subprocess

from ...base.slowness import stretched
from ..interface import Invocation


def run(invocation: Invocation, *words: str, seconds: float) -> subprocess.CompletedProcess[bytes]:
    """Raises OSError or SubprocessError."""
    command = [invocation.program, *words]
    return subprocess.run(
        command, env=invocation.environment, input=b"", capture_output=True, timeout=stretched(seconds)
    )
