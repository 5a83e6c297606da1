"""Knowing a tap by its token, and using that up."""

import re
from hmac import compare_digest
from typing import NamedTuple

from ...base.paths import Paths
from ...model.phone import Button, Posted
from ...store import phone_files


class Tap(NamedTuple):
    message: Posted
    number: int

    @property
    def button(self) -> Button:
        return self.message.buttons[self.number]


def find(paths: Paths, token: object) -> Tap | None:
    """Anyone may have posted anything."""
    found = isinstance(token, str) and re.fullmatch(r"harnessgen-([0-9a-f]{20})[0-9a-f]{32}", token)
    if not (found and (message := phone_files.posted(paths, found[1]))):
        return None
    numbers = (number for number, each in enumerate(message.buttons) if compare_digest(each.token, found[0]))
    return next((Tap(message, number) for number in numbers), None)


def use_up(paths: Paths, tap: Tap) -> bool:
    """False if it is used. This comes before its action, so that no power cut has that done twice. Raises OSError."""
    return phone_files.add_mark(paths, tap.message.id, tap.number)
