"""Which news from an agent in a turn cannot wait for the next tick."""

from datetime import UTC, datetime

import pytest

from harnessgen.controller.base.values import replace
from harnessgen.controller.facts import agent_facts
from harnessgen.controller.model.facts import Facts, LaunchFacts
from harnessgen.controller.model.readings import Failure, Reading, Usage
from harnessgen.controller.model.spending import Count
from harnessgen.controller.model.work import TranscriptEnd

THEN, NOW = (datetime(2027, 1, 4, 10, 0, second, tzinfo=UTC) for second in (0, 3))
BEFORE = LaunchFacts(session=Usage(last_answer=THEN), transcript=TranscriptEnd(at=THEN, end="work"))
ANSWERED = LaunchFacts(session=Usage(last_answer=NOW), transcript=TranscriptEnd(at=NOW, end="work"))
FIGURE = Usage(readings=(Reading(window="five_hour", percent=97),))

NEWS = {
    "one more answer": (ANSWERED, Usage(last_answer=NOW), False),
    "the end of the turn": (replace(ANSWERED, transcript=TranscriptEnd(at=NOW, end="words")), Usage(), True),
    "a message that has arrived": (
        replace(ANSWERED, transcript=TranscriptEnd(at=NOW, end="work", has_delivery=True)),
        Usage(),
        True,
    ),
    "a figure of its own": (replace(ANSWERED, session=FIGURE), Usage(), True),
    "a figure of its account": (ANSWERED, FIGURE, True),
    "a count": (replace(ANSWERED, counts=(Count(session="s", day="d"),)), Usage(), True),
    "an error": (replace(ANSWERED, session=Usage(failure=Failure(kind="passing", detail="", at=NOW))), Usage(), True),
}


@pytest.mark.parametrize(("run", "account", "is_urgent"), NEWS.values(), ids=list(NEWS))
def test_news(paths, monkeypatch, run, account, is_urgent):
    monkeypatch.setattr(agent_facts, "_launch_reads", lambda *_, closely: {"run a": lambda: run})
    monkeypatch.setattr(agent_facts, "_account_reads", lambda *_, closely: {"account mine": lambda: account})
    before = Facts(launches={"a": BEFORE}, accounts={"mine": Usage(last_answer=THEN)})
    of_its_run = agent_facts.have_records_changed(paths, before, ["a"], {}, {}, NOW)
    assert (of_its_run or agent_facts.have_accounts_changed(before, ["a"], answers_count=False)) == is_urgent
    assert agent_facts.have_accounts_changed(before, ["a"], answers_count=True)
