"""The config as JSON Schema, for editors. It knows each key and its kind; `check` also knows how keys go together."""

from typing import Any

from ..model.agent_traits import KnownAgents
from .harness_table import adapters
from .inactive_keys import INACTIVE
from .keys import POLICY_TABLES, PRICE_KEYS, SECTIONS, Key, Section


def json_schema(agents: KnownAgents) -> dict[str, Any]:
    tables = {section.name: _table(section) for section in SECTIONS}
    harness = tables["harness"]
    harness["properties"]["harness"]["enum"] = list(adapters(agents))
    harness["properties"] |= {name: _reference(name) for name in POLICY_TABLES}
    harness["anyOf"] = [{"required": ["harness"]}, {"required": ["cmd"]}]
    price = _table(Section("price", "What a model's tokens cost.", PRICE_KEYS))
    price["required"] = ["input_per_mtok", "output_per_mtok"]
    tables["budget"]["properties"]["prices"] = {"type": "object", "additionalProperties": price}
    tables["webhook"]["required"] = ["verify", "secret", "env_file"]
    tables["path"]["required"] = ["watch"]
    top_level = {
        section.name: {"type": "object", "additionalProperties": _reference(section.name)}
        if section.named
        else _reference(section.name)
        for section in SECTIONS
    }
    return {
        # The newest draft that the common TOML editors read.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "harness.toml",
        **_object("", top_level),
        # Any other table is a harness in the bare form.
        "additionalProperties": _reference("harness"),
        "definitions": tables,
    }


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/definitions/{name}"}


def _table(section: Section) -> dict[str, Any]:
    properties = {name: _property(section, key) for name, key in section.keys.items()}
    return {"description": section.help, **_object(section.name, properties)}


def _property(section: Section, key: Key) -> dict[str, Any]:
    default = section.default_of(key)
    return {"description": key.help, **key.kind.schema, **({} if default is None else {"default": default})}


def _object(section: str, properties: dict[str, Any]) -> dict[str, Any]:
    """A table of these properties and the ones that load with a warning."""
    ignored = {
        name: {"description": f"It is {row.problem}."}
        for row in INACTIVE
        if row.section == section and not row.refused
        for name in row.names.split()
    }
    exact = {name: each for name, each in ignored.items() if "*" not in name}
    patterns = {f"^{name.replace('*', '.*')}$": each for name, each in ignored.items() if "*" in name}
    schema = {"type": "object", "properties": properties | exact, "additionalProperties": False}
    return schema | ({"patternProperties": patterns} if patterns else {})
