from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harnessgen.controller.agents.claude.hooks import PERMISSION_MODES
from harnessgen.controller.base.files import stamp
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.readings import Reading, Report, StopWarning
from harnessgen.controller.store import catalog, reports, stop_warnings
from harnessgen.controller.store.handoff import handoff_folder

NOON, HOUR = datetime(2027, 1, 4, 12, tzinfo=UTC), timedelta(hours=1)
SESSION = "11111111-1111-4111-8111-111111111111"
HIGH = Reading(window="five_hour", percent=98.0, resets_at=NOON, observed_at=NOON - 2 * HOUR)
AT_LIMIT = replace(HIGH, percent=100.0, rejected=True)
OPUS = replace(AT_LIMIT, model="Opus")
NEXT_WINDOW = replace(HIGH, percent=1.0, resets_at=NOON + 5 * HOUR)


@pytest.fixture
def paths(tmp_path):
    return Paths(
        config=tmp_path / "none", state=tmp_path / "state", data=tmp_path, units=tmp_path, runtime=tmp_path / "run"
    )


def of(*readings):
    return Report(readings=readings)


def later(reading):
    return replace(reading, observed_at=NOON - HOUR)


MERGES = {
    "a lower figure is stale": (of(HIGH), of(replace(HIGH, percent=12.0)), of(HIGH)),
    "a higher one wins": (of(replace(HIGH, percent=12.0)), of(HIGH), of(HIGH)),
    "a repeated one keeps its date": (of(HIGH), of(later(HIGH)), of(HIGH)),
    "a repeated rejection is new": (of(HIGH, AT_LIMIT), of(later(AT_LIMIT)), of(HIGH, later(AT_LIMIT))),
    "the next window stands apart": (of(NEXT_WINDOW), of(HIGH), of(HIGH, NEXT_WINDOW)),
    "one model's limit stands apart": (of(OPUS), of(AT_LIMIT), of(AT_LIMIT, OPUS)),
    "only an id is kept as a session": (Report(session=SESSION), Report(session="--help"), Report(session=SESSION)),
    "no mode is no news": (Report(permission_mode="auto"), Report(permission_mode=""), Report(permission_mode="auto")),
    "a strange mode is unknown": (Report(permission_mode="auto"), Report(permission_mode="new"), Report()),
    "a hook that fires is not disabled": (
        Report(hooks_disabled=True),
        Report(hooks_fired=True),
        Report(hooks_fired=True),
    ),
}


@pytest.mark.parametrize(("first", "second", "expected"), MERGES.values(), ids=list(MERGES))
def test_news_is_merged(paths, first, second, expected):
    reports.add(paths, "shop/é", first, known_modes=PERMISSION_MODES)
    assert (
        reports.add(paths, "shop/é", second, known_modes=PERMISSION_MODES) == reports.read(paths, "shop/é") == expected
    )


def test_a_long_run_keeps_only_the_latest_windows(paths):
    weekly = replace(HIGH, window="seven_day")
    many = [replace(HIGH, resets_at=NOON + count * HOUR) for count in range(50)]
    assert reports.add(paths, "a", of(weekly, *many)) == of(*many[-reports.MOST_READINGS :], weekly)


def test_the_stamps_change_only_with_news(paths):
    reports.add(paths, "a", of(HIGH))
    before = reports.stamps(paths)
    reports.add(paths, "a", of(later(HIGH)))
    assert reports.stamps(paths) == before
    reports.add(paths, "a", of(AT_LIMIT))
    assert reports.stamps(paths) != before


def test_a_reset_or_a_damaged_file_is_an_empty_report(paths):
    for name in "ab":
        reports.add(paths, name, of(HIGH))
    reports.reset(paths, "a")
    assert [reports.read(paths, name) for name in "abc"] == [Report(), of(HIGH), Report()]
    catalog.REPORT.path(paths, "b").write_bytes(b"\xff{")
    assert reports.add(paths, "b", of(AT_LIMIT)) == of(AT_LIMIT)


def test_refusals_are_counted_for_each_stop_warning_and_apart_for_subagents(paths):
    calls = [(NOON, False), (NOON, True), (NOON, True), (NOON, False), (NOON + HOUR, True), (NOON + HOUR, False)]
    assert [reports.count_refusal(paths, "a", until, subagent=sub) for until, sub in calls] == [1, 1, 2, 2, 1, 1]


def test_no_refusal_is_lost_among_calls_made_at_once(paths):
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda _: reports.count_refusal(paths, "a", NOON, subagent=False), range(24))
    assert sorted(counts) == list(range(1, 25))


def test_stop_warnings_are_published_exactly_and_written_only_on_a_change(paths):
    paths.make_private_folders()
    warning = StopWarning(window="five_hour", percent=97.0, until=NOON, outlook="Soon.")
    stop_warnings.publish(paths, dict.fromkeys(["same", "shop/changed", "gone"], warning))
    before, wanted = (
        stamp(stop_warnings.marker(paths, "same")),
        {"same": warning, "shop/changed": replace(warning, percent=99.0)},
    )
    stop_warnings.publish(paths, wanted)
    assert {name: stop_warnings.read(paths, name) for name in wanted} == wanted
    assert stamp(stop_warnings.marker(paths, "same")) == before
    assert not stop_warnings.marker(paths, "gone").exists()


def test_no_hand_off_folder_lies_inside_another(paths):
    assert handoff_folder(paths, "shop/a").parent == handoff_folder(paths, "shop").parent
