import re
import textwrap
from pathlib import Path

import pytest

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.inactive_keys import INACTIVE
from harnessgen.controller.config.keys import SECTIONS
from harnessgen.controller.config.project import load_project

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    f"{page.relative_to(ROOT)} {number}": textwrap.dedent(example)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    for number, example in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL), start=1)
}


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=list(EXAMPLES))
def test_an_example_loads_cleanly(load, tmp_path, example):
    (tmp_path / "hooks.env").touch(mode=0o600)
    (tmp_path / "hooks.env").write_text("HOOK_SECRET=made-up\n")
    loaded = load(example)
    if example.startswith("# project file\n"):
        _, loaded = load_project(tmp_path / "harness.toml", AGENTS)
    # An example may name a file that only its reader has.
    warnings = [warning for warning in loaded.warnings if not warning.problem.endswith("does not exist")]
    assert loaded.errors + warnings == []


def test_every_table_and_key_is_described():
    reference = (ROOT / "docs/config.md").read_text()
    names = [name for section in SECTIONS for name in (section.header, *section.keys)]
    assert [name for name in names if f"`{name}`" not in reference] == []


def test_every_key_of_the_harness_project_that_is_not_acted_on_is_listed():
    page = (ROOT / "docs/moving.md").read_text()
    names = [name for row in INACTIVE for name in row.names.split() if name != "*"]
    assert [name for name in names if not re.search(rf"`\[?{re.escape(name)}(\.\*)?\]?`", page)] == []
