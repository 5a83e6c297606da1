"""Backlogs as people write them."""

import tracemalloc

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.commands import backlog

# The file, its tasks, and the lines at which what is named as left out begins.
FILES = {
    "any bullet or number": ("- a\n* b\n+ c\n\n1. d\n10) e\n• f\n", [*"abcdef"], []),
    "a link is no box": ("- [link](d)\n- [1] a\n", ["[link](d)", "[1] a"], []),
    "indented lines": ("- a\n  more\n\n  - inner\n      deep\n- b", ["a\nmore\n\n- inner\n    deep", "b"], []),
    "tabs": ("- a\n\t- inner\n-\tb\n", ["a\n- inner", "b"], []),
    "an indented list": ("# T\n\n    - [ ] a\n    - [ ] b\n", ["a", "b"], []),
    "what is no item": ("```\n- code\n```\n* * *\n<!--\n- hidden\n-->\n> - quoted\n\n- a\n-\n", ["a"], [5, 11]),
    "no-break spaces": ("-\xa0[\xa0]\xa0a\xa0b\n\xa0\xa0c\n", ["a\xa0b\nc"], []),
    "signs": ("- /clear\n- !ls `x` \"y\"\n- <b>z</b>\n", ["/clear", '!ls `x` "y"', "<b>z</b>"], []),
    "boxes as they are typed": ("-[ ] a\n- [] b\n[ ] c\n☐ d\n- **[ ] e**\n- [ x] f\n", [*"abcd", "**e**"], []),
    "with boxes, a bullet is no task": ("- [ ] a\n- b\n## Notes\n- Keep commits small\n", ["a"], [2, 3]),
    "nor with only ticked ones": ("## Done\n- [x] a\n## Later\n- b\n", [], [3]),
    "nor with boxes in a table": ("| a | [ ] |\n\n## Findings\n- slow\n", [], [1, 3]),
    "an open box under a ticked one": ("- [x] a\n  - [ ] b\n  - [x] c\n", ["b"], []),
    "boxes under a bullet": ("- Server\n  - [ ] a\n  - [ ] b\n- Done\n  - [ ] c\n", ["a", "b"], [4]),
    "boxes under an open box are its steps": ("- [ ] a\n  - [ ] b\n  - [x] c\n", ["a\n- [ ] b\n- [x] c"], []),
    "struck": ("- [ ] ~~a~~\n  - [ ] b\n- [ ] Use ~~x~~ for it\n- [ ] <s>c</s> why\n", ["Use ~~x~~ for it"], [1, 4]),
    "other marks": ("- [-] a\n  - [ ] b\n- [ ] Show ✅ when saved\n- [~] c\n", ["Show ✅ when saved"], [1, 4]),
    "ticks with no boxes": ("- ✅ a\n- b ✅\n- c (done)\n- d\n- DONE: e\n", ["d"], [1, 5]),
    "front matter": ("---\ntags:\n- x\n---\n- a\n", ["a"], [1]),
    "a rule is no front matter": ("---\n- a\n---\n- b\n", ["a", "b"], []),
    "a closed heading ends at its equal": ("## Done\n### Old\n- a\n## Next\n- b\n", ["b"], [3]),
    "labels": ("Rules:\n- small\n\n**To do**\n- a\n\nDone:\n- b\n", ["a"], [8]),
    "a fold": ("<details><summary>Archive</summary>\n- [ ] a\n</details>\n\n- [ ] b\n", ["b"], [2]),
    "notes with no boxes": ("# T\n- a\n## Notes\n### Git\n- small\n### Still to do\n- b\n", ["a", "b"], [4]),
    "a file of notes": ("# Project notes\n- a\n", ["a"], []),
    "criteria": ("- [ ] a\n## Definition of done\n- [ ] tests pass\n", ["a"], [2]),
    "only criteria": ("## Login\n### Acceptance criteria\n- [ ] a\n", ["a"], []),
    "a placeholder": ("## Bugs\n- (none yet)\n## Next\n- a\n- ...\n", ["a"], [2, 5]),
    "a following paragraph": ("- a\n\nWhy a.\n\n- b\n\n---\nThe end.\n", ["a\n\nWhy a.", "b"], [8]),
    "one that follows a ticked item": ("- [ ] a\n- [x] b\n\nWhy b.\n", ["a"], [4]),
    "a following list": ("- [ ] a\n\nSteps:\n- x\n- y\n", ["a\n\nSteps:\n\n- x\n- y"], []),
    "a box in a heading": ("### [ ] a\nWhy.\n- [ ] step\n### [x] b\n- [ ] old\n", ["a\n\nWhy.\n\n- [ ] step"], [5]),
    "an unclosed fence": ("```sh\nmake\n\n- [ ] a\n", ["a"], []),
    "one before another fence": ("```sh\nmake\n- [ ] a\n## B\n```sh\n- [ ] code\n```\n", ["a"], [4]),
    "an unclosed comment": ("- [ ] a\n\n<!-- old\n- [ ] b\n", ["a"], [3]),
    "one under a box in a heading": ("## [ ] a\n<!--\n- [ ] b\n", ["a"], [2]),
    "colours": ("\x1b[32m- [ ] a\x1b[0m\n", ["a"], []),
    "an accent that is spelled two ways": ("- \xe9\n- e\u0301\n", ["\xe9"], [2]),
    "twice under one heading": ("- a\n- a\n", ["a"], [2]),
    "headings with no list": ("- a\n## Dark mode\n## Export\nAs CSV.\n", ["a"], [2, 3]),
}  # fmt: skip
CLOSED = ["Done", "Won't do", "Won\u2019t fix", "✅ Completed tasks", "Phase 1 (complete)", "Phase 2 ✅", "~~Sync~~"]
CLOSED += ["Recently completed", "Out of scope", "Done in v1.2", "Phase 3 - DONE"]
OPEN = [
    "Not done",
    "To be done",
    "Phase 1: Complete the importer",
    "Phase 2 (90% complete)",
    "✅ Tasks",
    "Fixed header",
]


@pytest.mark.parametrize(("text", "tasks", "named"), FILES.values(), ids=list(FILES))
def test_the_tasks_are_the_open_work_and_the_rest_is_named(text, tasks, named):
    found = backlog.read(text, "f")
    assert [item.text for item in found.items] == tasks
    assert [each.first for each in found.left_out] == named


@pytest.mark.parametrize("heading", CLOSED + OPEN)
def test_what_a_heading_says_of_its_items(heading):
    assert bool(backlog.read(f"## {heading}\n- [ ] a\n", "f").items) == (heading in OPEN)


def test_a_task_is_its_item_and_then_the_opening_text_and_its_own_headings():
    text = "# App\nUse uv.\n## Rules\n- Small commits\n## Web\nIn web/.\n- [ ] a\n## API\n- [x] Auth\n  - [ ] b\n"
    first, second = backlog.read(text, "f").items
    assert first.context == "# App\n\nUse uv.\n\n## Rules\n\n- Small commits\n\n## Web\n\nIn web/."
    assert second.context == "# App\n\nUse uv.\n\n## Rules\n\n- Small commits\n\n## API\n\nIt is a part of: [x] Auth"
    assert first.as_task("TODO.md").startswith("a\n\n---\nYour task is the item above, from TODO.md. Do not tick")


def test_an_opening_that_is_too_long_is_cut_and_named():
    found = backlog.read("Short.\n\n" + "x" * 9000 + "\n\n- a\n", "f")
    assert (found.items[0].context, [each.first for each in found.left_out]) == ("Short.", [3])


def test_an_item_is_known_by_its_words_and_headings():
    def checksum(text):
        return backlog.read(text, "f").items[-1].checksum

    known = checksum("## Web (2 left)\n1. [ ] Add\n   tests\n   - [ ] unit\n")
    assert checksum("New rules.\n## Web (3 left)\n- [ ] First\n* [ ] Add tests\n  - [x] unit\n\nCheckpoint.\n") == known
    assert checksum("## API\n- [ ] Add tests\n  - [ ] unit\n") != known
    assert checksum("## Web\n- [ ] Add tests\n  - [ ] slow\n") != known


@pytest.mark.parametrize(("lines", "problem"), [(2**18, "over 20,000 lines"), (1001, "1,001 open items")])
def test_too_long_a_list_is_refused_in_little_memory(lines, problem):
    text = "- a\n" * lines
    backlog.read("- a", "f")  # with its imports
    tracemalloc.start()
    try:
        with pytest.raises(Refusal, match=problem):
            backlog.read(text, "f")
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()
