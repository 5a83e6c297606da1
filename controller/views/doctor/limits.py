"""Findings about usage limits, budgets, the hooks that wind an agent down, and keep-awake."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from ...agents.registry import AGENTS
from ...base.errors import Refusal
from ...base.values import replace
from ...config.env_file import read_env_files
from ...model.config import is_capped
from ...rules.case import Case
from ...rules.life import keep_awake
from ...rules.spending import budgets, pacing, unknowns
from ...rules.usage import accounts, pauses
from ...systemd.units import CONTROLLER
from ..rows import Row
from ..status import pause_outlook
from ..surveying import Survey
from .finding import Finding

OVERDUE = timedelta(minutes=1)


def pause(case: Case, seen: Survey) -> Iterator[Finding]:
    name = case.name
    # The row shows what a tick would make of it; only the saved record shows that no tick has.
    saved = replace(case, record=seen.facts.state.record(name))
    if not case.record.enabled:
        return
    if case.record.is_paused:
        detail = f"it is {pauses.reason(case)}. {pause_outlook(case)}"
        yield Finding("limit-pause-active", "info", name, detail, f"wait, or run {pauses.resume_hint(case)}")
    elif reading := pauses.crossed_reading(case):
        detail = pauses.why_not_paused(case, reading)
        yield Finding("limit-near", "warning", name, detail, "finish up before the limit cuts a turn")
    due, waiting = pauses.resume_due(saved), saved.record.usage.pause
    if due and not seen.health.ticking:
        detail = f"its resume is due {case.say_here(due)}, but the controller is not working"
        yield Finding("limit-resume-watcher-dead", "warning", name, detail, f"see `journalctl --user -u {CONTROLLER}`")
    over = due or (waiting and (waiting.due or accounts.ends_at(waiting.reading, case.harness.limits)))
    if over and case.now > over + OVERDUE:
        detail = f"it is still paused, although the pause should have ended {case.say_here(over)}"
        yield Finding("limit-pause-stale", "warning", name, detail, f"run {pauses.resume_hint(case)}")


def waivers(case: Case) -> Iterator[Finding]:
    if case.harness.limits.mode == "pause" and (waived := accounts.waivers(case.account)):
        until = case.say_here(waived[-1].until)
        detail = f"a threshold of its account is waived until {until}, so it pauses only at 100%"
        hint = f"`harnessgen overnight cancel --waiver {shlex.quote(case.name)}` ends that"
        yield Finding("limit-waived", "info", case.name, detail, hint)


def telemetry(case: Case) -> Iterator[Finding]:
    """Whether anything bounds what it spends. Readings come with answers, so none is missed before the first."""
    if not pauses.has_limits(case) or is_capped(case.harness, case.facts.applied.config.budget):
        return
    with suppress(Refusal):  # which is a finding of its own
        values = read_env_files(case.harness.env_file).values
        for variable in filter(values.get, AGENTS[case.harness.adapter].key_variables):
            detail = f"its env_file sets {variable}, so billing may be metered, with no usage limit to pause before"
            yield Finding("metered-billing", "warning", case.name, detail, "remove that line, or set daily_cost_usd")
    is_answered = case.launch_facts is not None and case.launch_facts.session.last_answer is not None
    if is_answered and not (case.account.readings or case.record.usage.pause):
        detail = "its answers come with no usage reading, so nothing can pause it before the limit"
        hint = "check that it is signed in to a subscription; with an API key, set daily_cost_usd"
        yield Finding("limit-telemetry-missing", "warning", case.name, detail, hint)


def blocked_readings(case: Case) -> Iterator[Finding]:
    launch_facts = case.facts.launches.get(case.name)
    if launch_facts is None or case.harness.limits.mode == "off":
        return
    if launch_facts.report.readings_blocked and not launch_facts.report.readings:
        detail = (
            f"{launch_facts.report.readings_blocked}, so it reports no usage and may reach the limit with no warning"
        )
        hint = "have that removed and restart it, or run it as a one-shot, which reports usage in its output"
        yield Finding("limit-readings-blocked", "warning", case.name, detail, hint)


def hooks(case: Case) -> Iterator[Finding]:
    harness, launch_facts, agent = case.harness, case.launch_facts, case.agent
    if launch_facts is None or agent is None or not agent.has_hooks:
        return
    on_a_terminal = budgets.dollar_budgets(case) or harness.unattended.permission_timeout
    timed = harness.wind_down or (on_a_terminal and not harness.one_shot)
    if harness.limits.mode == "off" and not timed and not (harness.unattended.mode and agent.hooks_handle_asks):
        return
    loss = "so it gets no wind-down"
    if agent.hooks_handle_asks:
        loss += " and its questions go unanswered"
    if launch_facts.report.hooks_disabled:
        hint = f"remove {agent.hook_switches} from its settings, and restart it"
        yield Finding("hooks-disabled", "warning", case.name, f"its own settings turn hooks off, {loss}", hint)
    elif launch_facts.conversation and not launch_facts.report.hooks_fired:
        hint = f"run `harnessgen restart {shlex.quote(case.name)}`; a wrapper in `cmd` must pass its arguments on"
        yield Finding("hooks-not-firing", "warning", case.name, f"none of harnessgen's hooks has fired, {loss}", hint)


def sleep_lock(seen: Survey) -> Iterator[Finding]:
    if not any(each.inhibit for each in keep_awake.awake_reasons(seen.plan)):
        return
    from ...systemd.logind import FIX, lock_status  # with asyncio, a tenth of all that `status` takes

    lock = lock_status()
    others = f"; sleep is also blocked by {', '.join(each.who for each in lock.others)}" if lock.others else ""
    if lock.blocks_sleep:
        detail = f"the machine is kept awake ({lock.why}){others}"
        yield Finding("keep-awake-held", "info", None, detail, "`harnessgen overnight cancel` lets it sleep")
    else:
        detail = f"the lock on sleep is not held, so a suspend may delay the resume{others}"
        yield Finding("keep-awake-refused", "warning", None, detail, lock.problem or FIX)


def budget(row: Row) -> Iterator[Finding]:
    case = row.case
    for id, found in (("budget-unmeasured", unknowns.uncounted(case)), ("cost-unknown", unknowns.unpriced(case))):
        if found and not found.is_passing:
            hint = f"{found.remedy}, or {pacing.overdraft_hint(case)}, lets it run"
            yield Finding(id, "warning", case.name, f"its budget holds it, as {found.cause}", hint)
