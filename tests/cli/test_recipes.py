"""The `done_when` in docs/tasks.md, run as it is printed: it may not report a success that is none."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/tasks.md").read_text()
CONFIGS = [tomllib.loads(block) for block in re.findall(r"(?s)```toml\n(.*?)```", PAGE)]
HARNESSES = [each for config in CONFIGS for each in config.get("harness", {}).values()]
UNFINISHED = [f"- [x] a\n{line}\n" for line in ("- [ ] b", "* [ ] b", "  + [ ] b", "1. [ ] b", "-[] b", "- [\xa0] b")]
UNFINISHED += ["- [x] a\n### [ ] b\n", "- [x] a\r\n- [~] b\r\n", "\ufeff- [ ] a\n- [x] b\n", "- a\n", "", None]
FINISHED = ["- [x] a\n* [X] T2 [P] b, which returns []\n- [-] c\n"]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("todo", UNFINISHED + FINISHED)
def test_done_when_succeeds_only_for_a_list_that_is_ticked_off(tmp_path, todo, locale):
    (command,) = [each["done_when"] for each in HARNESSES if "done_when" in each]
    if todo is not None:
        (tmp_path / "TODO.md").write_bytes(todo.encode())
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": "/usr/bin:/bin", "LC_ALL": locale}, check=False)
    assert (done.returncode == 0) == (todo in FINISHED)
