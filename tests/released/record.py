"""Run the working tree on a test host until it has stored every kind of file, and keep them as format-N.

usage: sudo .venv/bin/python tests/released/record.py
"""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "system"), str(HERE.parent / "agents")]

import artifacts  # noqa: E402
from host import CONFIG, STATE, STATE_FOLDER, TESTHOST, why_no_host  # noqa: E402
from ntfy_server import Ntfy, installed  # noqa: E402
from real_agents import TOOLS, AgentHost, hours_from_now, script  # noqa: E402
from tables import harness, job, table  # noqa: E402
from webhook_senders import ENV_FILE, LISTEN, Sender, webhook  # noqa: E402

from harnessgen.controller.store import catalog, past_runs  # noqa: E402

# The brake would hide every other state, git keeps no empty folder, the next two are gone once all is well,
# and only an earlier release makes the last.
LEFT_OUT = (catalog.BRAKE, catalog.MOUNT_POINTS, catalog.NOTIFICATION, catalog.SPARE_TROUBLE, catalog.EARLIER_WORKTREE)
UNSUPERVISED = ["--dangerously-skip-permissions"]
JOBS = ("nightly", "filer", "hooked", "paused", "busy")
GIT = "git config --global user.name Test; git config --global user.email test@example.invalid"


def install(host, claude, codex, spent):
    # A day has to end, and a report to fall due, after the agents have spent something.
    soon = f"{datetime.now(UTC) + timedelta(minutes=3):%H:%M}"
    note = {"file_path": f"{STATE_FOLDER}/handoff/paused/handoff.md", "content": "The tests are next.\n"}
    winds_down = script(
        spent.shell("ls") | {"state": {"five_hour": {"used": 98, "resets_in": 4 * 3600}}},
        spent.shell("touch more") | {"until": "paused"},
        {"tool": "Write", "input": note},
        {"text": "Saved."},
    )
    tables = [
        table("daemon", notify_command=["true"], report_at=soon),
        table("budget", day_starts=soon),
        table("defaults", closed_on=["2099-12-25"]),
        table("path.inbox", watch="~/inbox"),
        table("profile.day", harnesses=["leased"]),
        *(LISTEN, webhook("ci")),
        claude.harness("talker", args=UNSUPERVISED, daily_tokens=5_000_000, worktree=True, unattended={"mode": "on"}),
        codex.harness("coder", first_prompt=script({"text": "Hello."})),
        spent.harness("paused", auto_accept=True, prompt=winds_down, limits={"mode": "pause"}),
        harness("leased", operating_hours=hours_from_now(6, 7)),
        harness("stopped"),
        harness("held"),
        harness("failed", "exit 3"),
        job("nightly", schedule="CRON_TZ=Europe/Oslo 30 2 * * *", max_runs_per_day=5),
        job("busy", schedule="@yearly", keep_runs=100),
        job("filer", "exit 2", triggers=["path.inbox"]),
        job("hooked", triggers=["webhook.ci"], pre_run=["true"]),
    ]
    host.sh(f"{GIT}; mkdir inbox; cd work/talker; git init -q; git commit -qm Begin --allow-empty")
    host.install(*tables)


def use(host, claude, codex, spent):
    sender = Sender(host)
    claude.update(five_hour={"used": 20, "resets_in": 4 * 3600}, seven_day={"used": 40, "resets_in": 3 * 86400})
    install(host, claude, codex, spent)
    phone = Ntfy(host)
    phone.subscribe()
    host.wait_event("paused", "paused")
    spent.update(paused=True)
    host.wait_state("paused", "paused")

    shell = claude.shell
    for steps in (
        [shell("touch one && git add one && git commit -qm 'Add one'"), {"text": "Committed."}],
        [shell("harnessgen ask 'Tabs or spaces?' --recommend Spaces; harnessgen done 'All ticked.'"), {}],
        [shell("harnessgen ask 'Drop the table?' --blocking"), {"text": "Asked."}],
    ):
        host.cli("send", "talker", script(*steps), "--check", "test -e one")
    host.wait_for(lambda: states(host, "talker") == ["done", "done", "blocked"])
    phone.wait_shown("Drop the table?")
    host.cli("send", "coder", script(codex.shell("touch two"), {"text": "Made."}))
    host.wait_for(lambda: states(host, "coder") == ["done"])
    host.cli("hold", "coder", "--for", "3h")
    host.wait_down("coder")
    host.cli("doctor", "--tonight", status=None, timeout=300)
    for text in ("Tidy the imports.", "Never mind."):
        host.cli("send", "coder", text)
    host.cli("tasks", "--cancel", host.json("tasks", "coder")[-1]["id"])

    host.cli("start", "leased", "--for", "2h")
    host.cli("stop", "stopped")
    host.cli("hold", "held", "--for", "3h")
    host.cli("trigger", "nightly")
    host.write("inbox/letter", "Dear filer")
    assert sender.post("ci", id="first")["status"] == 202
    for name in ("nightly", "filer", "hooked"):
        host.wait_event(name, "run-end")
    for count in range(1, past_runs.IN_THE_STATE + past_runs.MOVED_AT_ONCE + 1):
        host.cli("trigger", "busy")
        host.wait_event("busy", "run-end", count=count)
        host.wait_down("busy")
    host.wait_state("failed", "failed")
    host.wait_for(lambda: host.exists(f"{STATE_FOLDER}/reported.json"), "the daily report", timeout=240)
    host.wait_for(lambda: "days-" in host.run("ls", f"{STATE_FOLDER}/figures").stdout, "the day to end")

    # The new day has its spending too.
    host.cli("send", "talker", script({"text": "Good morning."}))
    host.wait_for(lambda: states(host, "talker")[-1] == "unchanged")
    host.wait_state("talker", "running", activity="idle")


def states(host, name):
    return [task["state"] for task in host.json("tasks", name, "--all")]


def keep(host):
    host.cli("tick")
    shown = {
        "at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "list": host.json("list"),
        "asks": host.json("asks", "--all"),
        "runs": {name: host.json("runs", name) for name in JOBS},
        "tasks": {name: host.json("tasks", name, "--all") for name in ("talker", "coder")},
        "usage": host.json("usage"),
    }
    folder = HERE / f"format-{json.loads(host.read(STATE))['version']}"
    if folder.exists():
        sys.exit(f"{folder} exists. Remove it first, unless a release has written that format")
    (folder / "state").mkdir(parents=True)
    # git would take a folder with a .git for a repository of its own.
    pack = [TESTHOST, "run", host.name, "tar", "-cC", STATE_FOLDER, "--exclude=.git", "."]
    subprocess.run(["tar", "-xC", folder / "state", "--no-same-owner"], input=subprocess.check_output(pack), check=True)
    (folder / "harness.toml").write_text(host.read(CONFIG))
    (folder / "hooks.env").write_text(host.read(ENV_FILE))
    (folder / "shown.json").write_text(json.dumps(shown, indent=1) + "\n")
    stored = (file.pattern for file in catalog.FILES if file.folder == "state" and file not in LEFT_OUT)
    if missing := [pattern for pattern in stored if not any((folder / "state").glob(pattern))]:
        sys.exit(f"{folder} lacks {', '.join(missing)}: teach this script to have them written")
    print(folder)


def main():
    if reason := why_no_host():
        sys.exit(reason)
    subprocess.run([TOOLS / "install-agents"], check=True, stdout=subprocess.DEVNULL)
    binds = [f"{artifacts.wheelhouse()}:{artifacts.WHEELHOUSE}", installed()]
    with AgentHost("bookworm", resident=True, binds=binds) as host:
        artifacts.install_working_tree(host)
        try:
            use(host, host.account("claude-code"), host.account("codex"), host.account("claude-code", "spent"))
        except AssertionError:
            print(host.dump(), file=sys.stderr)
            raise
        assert not host.tracebacks()
        keep(host)


if __name__ == "__main__":
    main()
