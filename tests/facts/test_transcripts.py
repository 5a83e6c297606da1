"""Whether a prompt in a transcript is ours. The agents do not record every character as they were given it."""

from types import SimpleNamespace

import pytest
from bench import at

from harnessgen.controller.agents.shared.entries import Entry
from harnessgen.controller.facts.transcripts import has_words, read_transcript
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.work import FIRST_WORDS_LENGTH, Delivery, Topic, first_words_of

CASES = {
    "re-wrapped": ("Fix  the\nbuild", "Your task:\nFix the build", True),
    "without its invisible characters": ("zero\u200bwidth \U000e0041\u3164 bell\x07", "zerowidth  bell", True),
    "without the escapes of its colours": ("\x1b[31mred\x1b[0m test", "[31mred[0m test", True),
    "without its colours": ("\x1b[31mred\x1b[0m test", "red test", True),
    "composed, where the mark ends": ("e" * FIRST_WORDS_LENGTH + "\u0301", "e" * (FIRST_WORDS_LENGTH - 1) + "é", True),
    "only punctuation": ("???", "???", True),
    "only punctuation, and another prompt": ("???", "Mine", False),
    "another prompt": ("Fix the build", "Fix the test", False),
}


@pytest.mark.parametrize(("sent", "recorded", "is_ours"), CASES.values(), ids=list(CASES))
def test_a_prompt_is_known_by_its_letters(sent, recorded, is_ours):
    assert has_words(recorded, first_words_of(sent)) is is_ours


def test_a_prompt_that_arrives_during_a_read_is_not_paired_with_the_end_of_the_turn_before():
    old, new = Entry(at("10:00"), "words", "Done."), Entry(at("10:01"), "prompt", "Next")
    reads = iter([[old], [new, old]])
    agent = SimpleNamespace(entries=lambda place, session: iter(next(reads)))
    sought = Delivery(topic=Topic.TASK, first_words="Next", after=old.at)
    end = read_transcript(agent, Harness(name="a"), None, "session", sought=sought, words=False)
    assert (end.has_delivery, end.end) != (True, "words")
