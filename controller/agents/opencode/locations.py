"""Where OpenCode keeps its records."""

import os
from pathlib import Path

from ...model.program_config import Place

PLUGIN_FOLDER = "HARNESSGEN_OPENCODE"  # where our plugin writes
VARIABLES = ("XDG_DATA_HOME", "OPENCODE_DB", PLUGIN_FOLDER)


def data_folder(place: Place) -> Path:
    return place.folder("XDG_DATA_HOME", ".local/share") / "opencode"


def database_of(place: Place) -> Path:
    return data_folder(place) / (place.env.get("OPENCODE_DB") or "opencode.db")


def folders_of(place: Place) -> set[str]:
    """The folders that it may work in: an operand or --dir can name another than the workdir."""
    words = (word.removeprefix("--dir=") for word in place.args if "\0" not in word)
    return {os.path.realpath(place.workdir / word) for word in ("", *words)}
