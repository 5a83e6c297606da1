"""Frozen dataclasses that are cheap to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be 40% of the time that a hook takes to start.
These share one of each.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    def define(kind: Any) -> Any:
        kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass would work one out, at length
        dataclass(kind, init=False, repr=False, eq=False, kw_only=kw_only)
        parts = attrgetter("__class__", *(each.name for each in fields(kind)))
        kind.__eq__ = lambda self, other: parts(self) == parts(other) if type(other) is type(self) else NotImplemented
        kind.__hash__ = lambda self: hash(parts(self))
        kind.__init__, kind.__repr__, kind.__setattr__, kind.__delattr__ = _init_of(kind), _show, _refuse, _refuse
        return kind

    return define


def _init_of(kind: Any) -> Callable[..., None]:
    defaults = {each.name: each.default for each in fields(kind)}
    factories = {each.name: each.default_factory for each in fields(kind) if each.default_factory is not MISSING}
    required = {name for name, default in defaults.items() if default is MISSING and name not in factories}

    def init(self: object, /, *in_order: object, **given: object) -> None:
        if in_order:
            given = dict(**dict(zip(kind.__match_args__[: len(in_order)], in_order, strict=True)), **given)
        values = vars(self)
        values |= defaults
        values |= given
        if len(values) > len(defaults) or not given.keys() >= required:
            odd = (given.keys() - defaults) | (required - given.keys())
            raise TypeError(f"{kind.__name__} has unknown or missing fields: {', '.join(sorted(odd))}")
        for name, make in factories.items():
            if name not in given:
                values[name] = make()

    return init


def _show(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__name__}({', '.join(shown)})"


def _refuse(value: object, name: str, *_: object) -> None:
    raise FrozenInstanceError(f"{type(value).__name__} is frozen, so {name} cannot change")
