"""pre_run and post_run. They run in the unit, so their output is in its journal, but without its env_file."""

from collections.abc import Mapping
from pathlib import Path

from ..agents import programs
from ..base.errors import HookFailed, Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..model import templates
from ..model.config import Harness
from ..model.inputs import Cause, Exit, StoodDown, Stopped
from ..model.notices import Notice, Priority
from ..model.records import Run
from ..model.templates import Use
from ..rules.case import Case
from ..store import brake, known_secrets, launch_notes, run_files
from ..store.announcing import announce
from ..store.run_files import Setup
from ..systemd.datagrams import ask_for_a_minute
from . import spawning
from .confining import as_launched
from .context import Context

SECONDS = 600
VARIABLES = {
    "HARNESS_RUN_ID": "run.id",
    "HARNESS_RUN_TRIGGER": "run.trigger",
    "HARNESS_RUN_SOURCE": "run.source",
    "HARNESS_RUN_DATADIR": "run.datadir",
    "HARNESS_EVENT_FILE": "event.file",
    "HARNESS_PROMPT_FILE": "prompt_file",
}
_OF_A_HOOK = {
    "HARNESS_NAME": "harness.name",
    "HARNESS_WORKDIR": "harness.workdir",
    "HARNESS_RUN_OUTCOME": "run.outcome",
    "HARNESS_RUN_EXIT_CODE": "run.exit_code",
}


def with_variables(
    environment: Mapping[str, str], values: Mapping[str, str], variables: Mapping[str, str] = VARIABLES
) -> dict[str, str]:
    """The environment with the run's variables. One that has no value is unset, whatever else sets it."""
    others = {name: value for name, value in environment.items() if name not in variables}
    return others | {name: values[path] for name, path in variables.items() if path in values}


def with_data_folder(spawner: spawning.Spawner, setup: Setup) -> spawning.Spawner:
    """Opens the run's folder to one that is confined, unless that is in its workdir."""
    folder = setup.values.get("run.datadir")
    if not (spawner.view and folder and Path(folder).is_relative_to(spawner.paths.state)):
        return spawner
    from ..agents.confinement import with_paths

    return replace(spawner, view=with_paths(spawner.view, write=[folder]))


def run(paths: Paths, harness: Harness, use: Use, setup: Setup) -> None:
    """Runs pre_run or post_run. Raises HookFailed."""
    name, *words = harness.pre_run if use is Use.PRE_RUN else harness.post_run

    def is_wanted() -> bool:
        ask_for_a_minute()
        return not brake.is_on(paths)

    try:
        # A relative name is one in the home folder, not in the run's.
        confinement = programs.confinement_of(harness)
        confinement = confinement if harness.worktree else confinement and replace(confinement, workdir=setup.workdir)
        filled = [templates.fill(word, harness, use, setup.values) for word in words]
        home = str(Path.home())
        program, spawner = spawning.prepare(paths, harness.name, name, home, {}, confinement=confinement, args=words)
        environment = with_variables(spawner.environment | {"PWD": setup.workdir}, setup.values, VARIABLES | _OF_A_HOOK)
        secrets = frozenset(known_secrets.of_harness_if_readable(harness))  # it may print what the agent wrote
        spawner = replace(spawner, workdir=setup.workdir, environment=environment, secrets=secrets)
        spawner = with_data_folder(spawner, setup)
        status, was_killed, *_ = spawner.run([program, *filled], SECONDS, output="journal", is_wanted=is_wanted)
    except (Refusal, OSError) as error:
        problem = error.problem if isinstance(error, Refusal) else f"{error.filename}: {error.strerror}"
        raise HookFailed(f"{use.value}_failed: {problem}") from None
    if was_killed:
        problem = "the brake ended it" if brake.is_on(paths) else f"it took over {SECONDS // 60} minutes"
    else:
        problem = f"exit status {status}" if status > 0 else f"signal {-status}"
    if status:
        raise HookFailed(f"{use.value}_failed: {problem}")


def step_with_post_run(context: Context, input: Exit | Stopped | StoodDown) -> Case:
    """Takes the step, and runs post_run if the run is over for good.

    A success is saved only after it. Any other outcome is saved first, so that a stop never waits to be known.
    """
    ended = _ended_by(context, context.preview(input).case)
    setup = run_files.read_setup(context.paths, context.name)
    note = launch_notes.read(context.paths, context.name)
    # Only a launch that reached the program notes a fingerprint. If the note is lost, the state has the launch.
    ran = bool(note.fingerprint) if note else context.facts.state.record(context.name).launch is not None
    if context.harness.fired and setup and ended and setup.run != ended.origin:
        setup = None  # post_run was added after this run began
    # Neither a shutdown nor the brake waits.
    if not (ran and ended and setup and setup.is_ready) or input == Stopped(Cause.SYSTEMD) or context.facts.braked:
        return context.step(input, or_keep=True).case
    case = None if ended.outcome == "success" else context.step(input, or_keep=True).case
    code = {} if ended.exit_code is None else {"run.exit_code": str(ended.exit_code)}
    setup = replace(setup, values=setup.values | {"run.outcome": ended.outcome} | code)
    try:
        run(context.paths, as_launched(context.harness, note), Use.POST_RUN, setup)
    except HookFailed as failure:
        if isinstance(input, Exit) and case is None:
            input = input._replace(hook_failure=str(failure))
        else:
            message = f"Its run hook failed ({failure})."
            announce(context.paths, Notice("hook-failed", context.name, message, str(failure), None, Priority.WARNING))
    return case or context.step(input, or_keep=True).case


def _ended_by(context: Context, after: Case) -> Run | None:
    """The run that the step ends for good, and not one that a later run finishes."""
    before = context.facts.state.harnesses[context.name].runs.history
    new = (run for run in after.record.runs.history if run not in before and run.started_at)
    goes_on = after.record.owes_resume and not after.harness.fired
    return next((run for run in new if run.outcome not in ("paused", "skipped") and not goes_on), None)
