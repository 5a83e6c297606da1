"""The last good config, which is what ticks and units read: never harness.toml itself."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from harnessgen.controller.config.stored import config_from_json, harness_from_json, harness_to_json, to_json
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import replace_file
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.facts import Applied, Retired
from harnessgen.controller.state_file import Unreadable, read_versioned

VERSION = 1


def path_of(paths: Paths) -> Path:
    return paths.state / "config.json"


def read(paths: Paths, *, only: str | None = None) -> Applied | None:
    """None if it is missing or damaged: it can be made again. `only` spares a hook the other harnesses."""
    try:
        document: Any = read_versioned(path_of(paths), VERSION)
        if document is None:
            return None
        config = document["config"]
        if only is not None:
            config["harnesses"] = {name: table for name, table in config["harnesses"].items() if name == only}
        retired = {
            name: Retired(harness_from_json(name, entry["harness"]), datetime.fromisoformat(entry["since"]))
            for name, entry in document["retired"].items()
        }
        at, projects = datetime.fromisoformat(document["at"]), dict(document["projects"])
        return Applied(config=config_from_json(config), at=at, retired=retired, projects=projects)
    except Unreadable:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, Refusal):
        return None


def write(paths: Paths, applied: Applied) -> None:
    retired = {
        name: {"harness": harness_to_json(harness), "since": since.isoformat()}
        for name, (harness, since) in applied.retired.items()
    }
    document = {
        "version": VERSION,
        "at": applied.at.isoformat(),
        "config": to_json(applied.config),
        "retired": retired,
        "projects": dict(applied.projects),
    }
    replace_file(path_of(paths), json.dumps(document) + "\n", durable=True)
