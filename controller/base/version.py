"""This release's number, which the package's metadata would take a hook too long to look up."""

VERSION = "0.3.0"


def is_older(version: str) -> bool:
    return _numbers(version) < _numbers(VERSION)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
