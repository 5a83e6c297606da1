import pickle
from functools import cached_property

import pytest

from harnessgen.controller.base.values import field, frozen, replace


@frozen()
class Job:
    name: str
    tries: int = 0
    secrets: dict[str, str] = field(default_factory=dict, repr=False)


@frozen(kw_only=True)
class Span:
    begins: int
    ends: int = 9

    @cached_property
    def length(self):
        return self.ends - self.begins


@frozen(kw_only=True)
class Gap:
    begins: int
    ends: int = 9


def test_it_has_every_field_in_order_however_they_were_given():
    assert list(vars(Job(tries=1, name="a")).items()) == [("name", "a"), ("tries", 1), ("secrets", {})]
    assert Job("a", 1) == Job("a", tries=1) == replace(Job("a"), tries=1)


def test_a_default_that_is_made_is_not_shared():
    assert Job("a").secrets is not Job("a").secrets


def test_values_are_equal_by_class_and_fields():
    assert Span(begins=1) == pickle.loads(pickle.dumps(Span(begins=1)))
    assert len({Span(begins=1), Span(begins=1, ends=9), Span(begins=2), Gap(begins=1)}) == 3


def test_a_copy_works_out_its_own_cached_properties():
    span = Span(begins=1)
    assert (span.length, replace(span, ends=4).length, span) == (8, 3, Span(begins=1))


def test_a_hidden_field_is_not_shown():
    assert repr(Job("a", secrets={"TOKEN": "hunter2"})) == "Job(name='a', tries=0)"


WRONG = {
    "a missing field": lambda: Job(tries=1),
    "an unknown field": lambda: Job("a", colour="red"),
    "a field given twice": lambda: Job("a", name="b"),
    "too many": lambda: Job("a", 1, {}, 2),
    "an unknown change": lambda: replace(Job("a"), colour="red"),
    "no keyword": lambda: Span(1),
}


@pytest.mark.parametrize("make", WRONG.values(), ids=list(WRONG))
def test_wrong_fields_are_refused(make):
    with pytest.raises((TypeError, ValueError)):
        make()


def test_it_cannot_change():
    job = Job("a")
    with pytest.raises(AttributeError):
        job.tries = 1
    with pytest.raises(AttributeError):
        del job.name
