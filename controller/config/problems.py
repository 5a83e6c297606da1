"""What is wrong with a config, and where."""

from pathlib import Path

from ..base.values import frozen
from .quoting import printable, shortened


@frozen()
class Problem:
    file: Path
    line: int | None
    harness: str | None
    key: str | None
    problem: str
    hint: str = ""

    def __str__(self) -> str:
        parts = [f"{self.file}:{self.line}" if self.line else str(self.file)]
        if self.harness is not None:
            parts.append(f"harness {shortened(self.harness, 250)}")
        if self.key is not None:
            parts.append(shortened(self.key))
        parts.append(f"{self.problem}; {self.hint}" if self.hint else self.problem)
        return printable(": ".join(parts))
