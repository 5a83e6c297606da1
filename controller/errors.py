"""The one error that is the user's to fix; anything else is our bug."""


class Refusal(Exception):
    """Something cannot be done: what is wrong, and what to try."""

    def __init__(self, problem: str, *, hint: str = "") -> None:
        super().__init__(f"{problem}; {hint}" if hint else problem)
        self.problem, self.hint = problem, hint
