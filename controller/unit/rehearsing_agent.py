"""The part of a rehearsal that starts the agent, with no prompt and no network.

Its hooks get folders of their own, so nothing that they write is taken for a run's.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..agents import programs, versions
from ..agents.interface import Agent, Inspection, Invocation, LiveLaunch
from ..agents.registry import AGENTS
from ..agents.shared.processes import seconds_kept_waiting
from ..base import machine
from ..base.errors import Refusal
from ..base.files import stamps_of
from ..base.paths import Paths
from ..base.slowness import stretched
from ..base.values import replace
from ..facts import observing
from ..model import templates
from ..model.config import Harness
from ..model.phases import Phase
from ..model.turns import Turn
from ..store import catalog, launch_notes, rehearsals, reports
from ..store.installation import executable_for_units
from ..systemd.terminal import Terminal, find_tmux
from ..views.confinement import way_to_allow
from ..views.doctor.tonight import way_to_open
from . import preparing
from .context import Context
from .program import from_config
from .spawning import Spawner

if TYPE_CHECKING:
    from .rehearsal import Telling

READY_WITHIN, SETTLES_IN, THE_REST_WITHIN, LOOK_EVERY = 90.0, 1.5, 10.0, 0.25  # seconds
_ASKS_FOR_A_KEY = re.compile(r"(?i)\benter (to )?(confirm|continue|select)|press (enter|any key)|\[y/n\]")
_NO_NETWORK = re.compile(
    r"(?i)address family|EAFNOSUPPORT|os error 97|(unable|failed) to (connect|fetch)|sending request"
    r"|network (error|is unreachable)"
)


def rehearse(context: Context, tell: "Telling") -> None:
    real, harness, agent = context.paths, context.harness, AGENTS[context.harness.adapter]
    _require_no_network()
    paths = _folders_for(real, harness.name)
    if templates.has_own_folders(harness):
        harness = replace(harness, workdir=paths.state.with_name("workdir"), worktree=False)
        programs.workdir_of(harness).mkdir()
    invocation, spawner = _invocation(context, paths, harness)
    version = versions.of(invocation, agent.program)
    tell.facts(program=stamps_of([invocation.program]), agent_version=version)
    agent.check_launch(invocation)
    if untested := versions.untested(agent, version):
        tell.finding("version-untested", "info" if versions.is_newer(agent, version) else "warning", *untested)
    if not agent.is_followed(invocation.place.args) or not agent.opens_a_session(invocation.place.args):
        hint = f"`harnessgen attach {shlex.quote(harness.name)}` shows it once it runs"
        tell.finding("not-rehearsed", "warning", "its args make it a server or a client, which needs the network", hint)
        return
    invocation = replace(invocation, environment={**invocation.environment, **agent.for_a_rehearsal})
    spawner = replace(spawner, environment=dict(invocation.environment))
    args = agent.without_work(invocation.place.args)
    own = agent.one_shot_args(replace(harness, args=tuple(args))) if harness.one_shot else None
    words = preparing.with_ours(agent, invocation, own or agent.terminal_args(args, session=None))
    tell.step(f"{agent.program} to start")
    is_up = context.facts.phase(harness.name) is not Phase.DOWN
    if harness.one_shot:
        screen = None if _exits_otherwise(tell, invocation, spawner, words) else ""
    elif is_up:
        screen = _ask_the_run(tell, real, invocation)
    else:
        screen = _start_on_a_terminal(tell, invocation, spawner, words)
    if screen is not None:
        tell.step(f"{agent.program}'s login and sandbox")
        report = reports.read(real if is_up and not harness.one_shot else paths, harness.name)
        _judge(tell, real, invocation, agent.inspect(invocation, words, screen, report))


def _require_no_network() -> None:
    """That is what keeps it from spending: Claude Code calls a model as it starts, and a wrapper may do anything."""
    for family in (socket.AF_INET, socket.AF_INET6):
        with suppress(OSError):
            socket.socket(family).close()
            raise Refusal("systemd here cannot keep it off the network, so it was not started", hint="use --quick")


def _folders_for(real: Paths, name: str) -> Paths:
    top = rehearsals.runtime_folder(real, name)
    paths = replace(real, state=top / "state", runtime=top / real.runtime.name)
    paths.make_private_folders()
    for file in (catalog.LAST_GOOD, catalog.INSTALLATION):
        with suppress(FileNotFoundError):
            shutil.copyfile(file.path(real), file.path(paths))
    catalog.EARLIER_WORKTREE.parent(paths).symlink_to(catalog.EARLIER_WORKTREE.parent(real))
    os.environ.update(paths.pinned(), XDG_RUNTIME_DIR=str(top))
    return paths


def _invocation(context: Context, paths: Paths, harness: Harness) -> tuple[Invocation, Spawner]:
    note = launch_notes.LaunchNote(invocation="", pid=os.getpid(), started_at=machine.now())
    program = from_config(paths, harness.name, programs.config_of(harness), note)
    if not harness.confine and program.spawner.environment["XDG_RUNTIME_DIR"] == str(paths.runtime.parent):
        program.spawner.environment["XDG_RUNTIME_DIR"] = str(context.paths.runtime.parent)
    return preparing.invocation_for(
        paths, harness, program, is_capped=preparing.is_capped_now(context)
    ), program.spawner


def _exits_otherwise(tell: "Telling", invocation: Invocation, spawner: Spawner, words: list[str]) -> bool:
    """Than a one-shot that is well, which complains that it has no prompt."""
    done = spawner.run([invocation.program, *words], READY_WITHIN, output="end", end_children=True)
    said = done.output.decode(errors="replace")
    if AGENTS[invocation.harness.adapter].without_a_prompt not in said:
        _tell_failure(tell, invocation, "it hangs" if done.was_killed else f"it exits with status {done.code}", said)
        return True
    return False


def _start_on_a_terminal(tell: "Telling", invocation: Invocation, spawner: Spawner, words: list[str]) -> str | None:
    paths, name = invocation.paths, invocation.harness.name
    server = [find_tmux(), "-u", "-S", str(paths.of_harness("tmux", name)), "-f", os.devnull, "start-server"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    # With the user's bus, tmux would move the pane out of this unit.
    subprocess.run([*server, ";", "set", "-s", "exit-empty", "off"], env={"PATH": os.defpath}, **quiet)  # type: ignore[call-overload]
    launch = LiveLaunch(pid=0, started_at=machine.now(), place=invocation.place)
    spawner.entrance()
    if not (pid := os.fork()):
        try:
            os.setsid()
            Terminal(paths, name).take_over(agent=True)
            spawner.become([invocation.program, *words])
        except (OSError, Refusal) as error:
            print(error, flush=True)
        finally:
            os._exit(127)

    def how_it_ended() -> str:
        ended, status = os.waitpid(pid, os.WNOHANG)
        return f"it exits with status {os.waitstatus_to_exitcode(status)}" if ended else ""

    return _wait_until_ready(tell, paths, invocation, replace(launch, pid=pid), how_it_ended)


def _ask_the_run(tell: "Telling", paths: Paths, invocation: Invocation) -> str | None:
    name, give_up = invocation.harness.name, time.monotonic() + stretched(READY_WITHIN)
    while not (running := observing.running_agents(paths, [name]).get(name)):
        if time.monotonic() > give_up:
            tell.finding("not-rehearsed", "warning", "it is still starting", "try again once it runs")
            return None
        time.sleep(LOOK_EVERY)
    pid = running.launch.pid
    return _wait_until_ready(
        tell, paths, invocation, running.launch, lambda: "" if Path(f"/proc/{pid}").exists() else "its run has ended"
    )


def _wait_until_ready(
    tell: "Telling", paths: Paths, invocation: Invocation, launch: LiveLaunch, how_it_ended: Callable[[], str]
) -> str | None:
    """Its screen, or None if it stops short. Either has to stand a while, as some dialogs come late."""
    name, agent = invocation.harness.name, AGENTS[invocation.harness.adapter]
    terminal, began = Terminal(paths, name), time.monotonic()
    last, since = "", began
    while not (ended := how_it_ended()):
        # Claude Code shows auto mode until it has worked out that it lacks it, which a busy machine puts off.
        now = time.monotonic() - seconds_kept_waiting(launch.pid)
        screen = terminal.screen()
        seen = agent.observe(launch)
        activity = seen.turn.activity if isinstance(seen.turn, Turn) else "unknown"
        # In a conversation, the words of a dialog may be anyone's, and `needs-input` tells of a prompt.
        is_asking = not seen.session and (agent.dialog_on(screen) or _ASKS_FOR_A_KEY.search(screen))
        is_ready = seen.session or activity in ("idle", "working") or agent.shows_its_prompt(screen)
        state = "dialog" if is_asking else "ready" if is_ready else ""
        last, since = state, since if state == last else now
        has_hooks = not agent.hooks_fire_at_start or reports.read(paths, name).hooks_fired
        is_all_there = has_hooks and not agent.may_yet_change_mode(screen)
        if state == "dialog" and now > since + stretched(SETTLES_IN):
            _tell_dialog(tell, invocation, screen)
            return None
        if state == "ready" and now > since + stretched(SETTLES_IN if is_all_there else THE_REST_WITHIN):
            return screen
        if not state and time.monotonic() > began + stretched(READY_WITHIN):
            ended = f"it is not ready for a prompt after {READY_WITHIN:.0f} seconds"
            break
        time.sleep(LOOK_EVERY)
    time.sleep(LOOK_EVERY)  # for tmux to read its last words
    _tell_failure(tell, invocation, ended, terminal.screen(history=100))
    return None


def _tell_dialog(tell: "Telling", invocation: Invocation, screen: str) -> None:
    by_hand = f"run `{way_to_open(invocation.harness)}`"
    if re.search(r"(?i)sign in with|login method|choose a provider", screen):
        tell.finding("not-signed-in", "error", "it waits to be signed in", f"{by_hand} and sign in", screen)
    else:
        tell.finding("not-trusted", "error", "it waits at a dialog", f"{by_hand}, and answer it", screen)


def _tell_failure(tell: "Telling", invocation: Invocation, how: str, seen: str) -> None:
    by_hand = f"`{way_to_open(invocation.harness)}`"
    if _NO_NETWORK.search(seen):
        detail = f"it cannot be tried without the network, as then {how}"
        tell.finding("not-rehearsed", "warning", detail, f"run {by_hand} to see whether it starts", seen)
    else:
        hint = f"correct its args or the agent's settings; {by_hand} tries it by hand"
        tell.finding("start-fails", "error", how, hint, seen)


def _judge(tell: "Telling", real: Paths, invocation: Invocation, found: Inspection) -> None:
    harness, agent = invocation.harness, AGENTS[invocation.harness.adapter]
    by_hand = f"run `{way_to_open(harness)}`"
    if found.start_failure:
        _tell_failure(tell, invocation, "it can begin no conversation", found.start_failure)
        return
    tell.facts(permission_mode=found.mode, hooks_answered=found.hooks_answer)
    if found.is_signed_in is False:
        hint = f"{by_hand} and sign in, or put a key in its env_file"
        tell.finding("not-signed-in", "error", "it has no login or key", hint, found.of_its_login)
    elif found.is_signed_in is None:
        tell.finding("sign-in-unknown", "info", "its login cannot be checked from here", f"{by_hand} to see")
    if found.asks and not harness.one_shot:
        _tell_that_it_asks(tell, agent, harness, found)
    if found.hooks_answer is False and agent.runs_hooks(invocation):
        detail = (
            "harnessgen's hooks do not answer, so it would not wind down, pause at a usage limit or pass on a prompt"
        )
        hint = "a managed setting, or a wrapper that drops its arguments, keeps them out; remove that"
        tell.finding("hooks-silent", "error", detail, hint)
    if found.sandbox_failure:
        allowing = way_to_allow(os.path.realpath(executable_for_units(real)))
        hint = f"it needs user namespaces, which no drop-in of its unit may restrict; {allowing}"
        tell.finding("sandbox-fails", "error", "no command runs in its sandbox", hint, found.sandbox_failure)


def _tell_that_it_asks(tell: "Telling", agent: Agent, harness: Harness, found: Inspection) -> None:
    wanted = next((value for key, value, _ in agent.for_a_night if key == "args"), ["--auto"])
    denied = harness.unattended.permission_timeout
    detail = f"it starts in {found.mode} mode, in which it asks before it uses some tools, "
    detail += "and is then denied" if denied else "and would wait all night"
    is_overruled = isinstance(wanted, list) and set(wanted) <= set(harness.args)
    hint = (
        "its model or a setting overrules its args: change that" if is_overruled else f"set args = {json.dumps(wanted)}"
    )
    tell.finding("asks-permission", "warning" if denied and not is_overruled else "error", detail, hint)
