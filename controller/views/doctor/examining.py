"""Every check, in one pass."""

from ...base.errors import NotInstalled, NoUserManager
from ...base.paths import Paths
from ...systemd import units
from ..confinement import manager_environment
from ..surveying import Survey, survey
from . import files, harnesses, installation, limits, notifications, rehearsed, ssh_agent
from .finding import Finding, worst_first


def examine(paths: Paths, seen: Survey | None = None) -> list[Finding]:
    findings = list(installation.config(paths))
    try:
        seen = seen or survey(paths)
    except (NoUserManager, NotInstalled) as refusal:
        id = "not-installed" if isinstance(refusal, NotInstalled) else "no-user-manager"
        return [Finding(id, "error", None, refusal.problem, refusal.hint), *findings]
    findings += [*installation.controller(seen), *installation.state(paths, seen), *installation.lingering()]
    findings += [*installation.brake(seen), *limits.sleep_lock(seen), *harnesses.open_asks(paths)]
    findings += [*installation.confinement(paths, seen), *rehearsed.findings(paths, seen.cases)]
    findings += [*files.damaged(paths, seen), *installation.webhooks(paths, seen.facts.applied.config)]
    findings += [
        *notifications.failing(paths, seen),
        *notifications.unstarted(paths, seen),
        *notifications.phone(paths),
    ]
    environment = manager_environment()
    findings += ssh_agent.reach([case.harness for case in seen.cases], environment)
    masks = units.respell(units.masks(paths), seen.rows)
    for name, row in seen.rows.items():
        case = row.case
        findings += harnesses.launch(paths, case.harness, environment.get("PATH", ""))
        findings += [*harnesses.hours(case), *harnesses.run(row, masks.get(name)), *harnesses.firings(case)]
        findings += [*limits.pause(case, seen), *limits.waivers(case)]
        findings += [*limits.telemetry(case), *limits.hooks(case), *limits.budget(row)]
        findings += limits.blocked_readings(case)
    return worst_first(findings)
