"""Tries out the night of several agents side by side, each in units of its own. No turn is run or paid for."""

import json
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from ..base import machine
from ..base.errors import Refusal
from ..base.files import Busy, locked
from ..base.paths import Paths
from ..facts.masking import fit_to_tell
from ..model.config import Harness
from ..store import brake, catalog, documents, rehearsals
from ..store.installation import executable_for_units
from ..store.rehearsals import Rehearsal
from ..systemd import transient
from ..systemd.units import rehearsal_unit_of, unit_of
from ..views.doctor.finding import Finding

AT_ONCE = 4
LOOK_EVERY = 0.2  # seconds
_LEARNT = ("program", "agent_version", "permission_mode", "hooks_answered")
_FAMILIES = "RestrictAddressFamilies"
_NO_NETWORK = f"{_FAMILIES}=AF_UNIX AF_NETLINK"  # unlike PrivateNetwork=, this needs no namespace


def rehearse(paths: Paths, harnesses: Sequence[Harness], show: Callable[[Collection[str]], None]) -> list[Finding]:
    """`show` is given what each is doing. Ctrl-C and the brake end them all."""
    runs = [_Run(paths, harness) for harness in harnesses]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        pending = [pool.submit(run.carry_out) for run in runs]
        try:
            while wait(pending, LOOK_EVERY).not_done and not brake.is_on(paths):
                show([f"{run.harness.name} ({run.step})" for run in runs if run.step])
        finally:
            for run in runs:
                run.is_wanted = False
            while wait(pending, 0).not_done:
                for run in (run for run in runs if run.step):
                    transient.stop(rehearsal_unit_of(run.harness.name))
                wait(pending, LOOK_EVERY)
            show(())
    return [finding for each in pending for finding in each.result()]


class _Run:
    def __init__(self, paths: Paths, harness: Harness) -> None:
        self.paths, self.harness, self.step, self.is_wanted = paths, harness, "", True
        self._findings: list[Finding] = []
        self._learnt: dict[str, Any] = {}

    def carry_out(self) -> list[Finding]:
        name = self.harness.name
        documents.make_parent(catalog.REHEARSAL_LOCK, self.paths)
        try:
            with locked(catalog.REHEARSAL_LOCK.path(self.paths, name), 0):
                self._run("work")
                if not any(each.id == "start-refused" for each in self._findings):
                    self._run("agent")
        except Refusal as refusal:
            problem = "another command is rehearsing it" if isinstance(refusal, Busy) else refusal.problem
            return [*self._findings, Finding("rehearsal-cut-short", "error", name, problem, "try again")]
        finally:
            self.step = ""
        self._save()
        return self._findings

    def _run(self, part: str) -> None:
        """Raises Refusal unless it gets to its end."""
        paths, name, others = self.paths, self.harness.name, [""]
        if not self.is_wanted:
            raise Refusal("its rehearsal was ended")
        unit, self.step = rehearsal_unit_of(name), self.step or "its turn"
        folder = rehearsals.runtime_folder(paths, name).relative_to(paths.runtime.parent)
        properties = ["Slice=harnessgen.slice", "TimeoutStopSec=5", "LogLevelMax=notice", "IgnoreSIGPIPE=no"]
        properties += [f"RuntimeDirectory={folder}", "RuntimeDirectoryMode=0700"]
        settings = transient.settings_added_to(unit_of(name))
        if part == "agent":
            properties, settings = [*properties, _NO_NETWORK], [each for each in settings if _FAMILIES not in each]
        transient.stop(unit)  # of a command that was killed
        command = [executable_for_units(paths), "unit", "rehearse", part, name]
        with transient.running(paths, unit, command, properties, settings) as lines:
            for line in lines:
                try:
                    told = dict(json.loads(line))
                except (ValueError, TypeError):
                    others.append(line)
                    continue
                if told.get("is_over"):
                    return
                self.step = told.get("step", self.step)
                self._findings += [Finding(*told["finding"])] if "finding" in told else []
                self._learnt |= {key: value for key, value in told.items() if key in _LEARNT}
        why = fit_to_tell(self.harness, others[-1]) or "a start of the agent, or the brake, ends it"
        raise Refusal(f"its rehearsal was cut short: {why}")

    def _save(self) -> None:
        problem = next((each.detail for each in self._findings if each.severity == "error"), "")
        config = rehearsals.checksum_of_config(self.harness)
        is_whole = all(each.id != "not-rehearsed" for each in self._findings)
        with suppress(OSError):  # `state-unsaved` tells of a full disk
            rehearsals.write(
                self.paths,
                self.harness.name,
                Rehearsal(at=machine.now(), config=config, is_whole=is_whole, problem=problem, **self._learnt),
            )
