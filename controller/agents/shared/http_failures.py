"""What an HTTP status from a model's API means for the turn that ended in it."""

from typing import Literal

FailureKind = Literal["passing", "signed-out", "rejected"]


def kind_of_status(status: int) -> FailureKind:
    if status in (401, 402, 403):
        return "signed-out"
    return "passing" if status in (408, 409, 425, 429) or status >= 500 else "rejected"
