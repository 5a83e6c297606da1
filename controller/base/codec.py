"""Frozen values to JSON values and back. Defaults are left out, and types are checked on the way in."""

from datetime import UTC, datetime
from enum import StrEnum
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from .values import Field, fields

T = TypeVar("T")

# Far from the ends of the calendar, where adding a delay or changing zone overflows.
SANE_YEARS = range(1900, 9000)


def encode(value: Any) -> Any:
    if (known := fields(type(value))) is not None:
        return {name: encode(item) for name, each in known.items() if (item := getattr(value, name)) != _default(each)}
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    return value


def _default(field: Field) -> Any:
    return field.default_factory() if field.default_factory else field.default


def decode(kind: type[T], value: object) -> T:
    """Raises ValueError if the value has another shape."""
    try:
        return cast(T, _decode(kind, value))
    except (TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"not a {kind.__name__}: {error}") from error


def _decode(kind: Any, value: Any) -> Any:
    if type(value) is kind:
        return value
    if isinstance(kind, UnionType):
        (other,) = (option for option in get_args(kind) if option is not NoneType)
        return None if value is None else _decode(other, value)
    if kind is datetime:
        moment = datetime.fromisoformat(value)
        if moment.tzinfo is None or moment.year not in SANE_YEARS:
            raise ValueError(f"not an instant: {value}")
        return moment.astimezone(UTC)
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return kind(value)
    if kind is float and type(value) is int:
        return float(value)
    if get_origin(kind) is Literal and value in get_args(kind):
        return value
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_decode(get_args(kind)[0], item) for item in value)
    if get_origin(kind) is dict and isinstance(value, dict):
        return {key: _decode(get_args(kind)[1], item) for key, item in value.items()}
    if isinstance(kind, type) and (known := fields(kind)) is not None and isinstance(value, dict):
        return kind(**{name: _decode(known[name].type, item) for name, item in value.items()})
    raise TypeError(f"{type(value).__name__} in place of {kind}")
