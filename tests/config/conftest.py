import pytest

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.load import load_config


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads text as a real harness.toml, with more files beside it if they are given."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def load(text, others=None):
        for name, content in {"harness.toml": text, "template.md": "go", **(others or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(tmp_path / "harness.toml", AGENTS)

    return load
