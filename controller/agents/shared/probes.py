"""Running an agent's program for a moment, to ask it something."""

import subprocess

from ...base.slowness import stretched
from ..interface import Invocation


def run(invocation: Invocation, *words: str, seconds: float) -> subprocess.CompletedProcess[bytes]:
    """It is as confined as the agent. Raises OSError or SubprocessError."""
    return subprocess.run(
        [invocation.program, *words],
        env=invocation.environment,
        input=b"",
        capture_output=True,
        timeout=stretched(seconds),
        preexec_fn=invocation.entrance(),
    )
