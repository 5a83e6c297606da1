"""`controller check`: fails unless all of the controller imports. A controller runs it before it makes way."""

from importlib import import_module
from pkgutil import walk_packages

from ..base.paths import Paths
from . import service  # noqa: F401  # by name too, since the walk would not miss a file that is gone


def main(paths: Paths) -> int:
    controller = import_module("..", __package__)
    for module in walk_packages(controller.__path__, f"{controller.__name__}."):
        import_module(module.name)
    return 0
