"""Every check, in one pass."""

from ...base.errors import NotInstalled, NoUserManager
from ...base.paths import Paths
from ...systemd import units
from ..surveying import Survey, survey
from . import asks, files, harnesses, installation, limits, spending, ssh_agent, webhooks
from .finding import Finding, worst_first


def examine(paths: Paths, seen: Survey | None = None) -> list[Finding]:
    findings = list(installation.config(paths))
    try:
        seen = seen or survey(paths)
    except (NoUserManager, NotInstalled) as refusal:
        id = "not-installed" if isinstance(refusal, NotInstalled) else "no-user-manager"
        return [Finding(id, "error", None, refusal.problem, refusal.hint), *findings]
    findings += [*installation.controller(seen), *installation.state(paths, seen), *installation.lingering()]
    findings += [*installation.brake(seen), *limits.sleep_lock(seen), *asks.waiting(paths)]
    findings += [*files.damaged(paths, seen), *webhooks.receiving(paths, seen.gathered.facts.applied.config)]
    environment = installation.manager_environment()
    findings += ssh_agent.reach([row.decision.case.harness for row in seen.rows.values()], environment)
    masks = units.respell(units.masks(paths), seen.rows)
    for name, row in seen.rows.items():
        findings += harnesses.launch(paths, row.decision.case.harness, environment.get("PATH", ""))
        findings += [*harnesses.hours(row), *harnesses.run(row, masks.get(name)), *harnesses.firings(row)]
        findings += [*limits.pause(row, seen), *limits.waivers(row)]
        findings += [*limits.telemetry(row), *limits.hooks(row), *spending.budget(row)]
        findings += limits.blocked_readings(row)
    return worst_first(findings)
