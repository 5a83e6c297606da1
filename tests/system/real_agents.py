"""The real agents on a test host, each account with a model API of its own on loopback.

    def test_it_answers(agent_host):
        claude = agent_host.account("claude-code")
        agent_host.install(claude.harness("a", first_prompt=script(claude.shell("touch made"), {"text": "done"})))
        claude.wait_calls(2)

mock_model_api.py explains the steps of a script, and the account's state.
"""

import json
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import artifacts
import pytest
from host import HOME, Host
from host_fixtures import free_of_tracebacks
from mock_setup import OPENCODE, PROGRAMS, mock_setup, script, shell_step
from tables import table
from user_terminal import Terminal

TOOLS = Path(__file__).resolve().parents[1] / "agents"

__all__ = ["Account", "AgentHost", "hours_from_now", "long_but_for", "script", "seconds_of"]

FIRST_PORT = 8100
# A system unit, so that it is up before the user's manager and outside whatever a test does to that.
API_UNIT = """\
[Unit]
Before=user@1000.service

[Service]
ExecStart=python3 -I /mnt/agent-tools/mock_model_api.py --port %i --port-file %t/model-api-%i --keep %S/model-api/%i
ExecStartPost=sh -c 'until [ -s %t/model-api-%i ]; do sleep 0.05; done'
StateDirectory=model-api/%i

[Install]
WantedBy=multi-user.target
"""
# The image has no curl, and Python takes ten times as long to start.
POST = """\
exec 3<>/dev/tcp/127.0.0.1/"$0"
printf 'POST /_mock/state HTTP/1.0\\r\\nContent-Length: %d\\r\\n\\r\\n%s' "${#1}" "$1" >&3
cat <&3
"""
SCREENS = """\
find "$XDG_RUNTIME_DIR/harnessgen" -type s -print -exec tmux -S {} capture-pane -p ';' | grep .
"""


def hours_from_now(opens, closes):
    """Operating hours, in whole hours from the real time."""
    return "-".join(f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}" for hours in (opens, closes))


def long_but_for(adapters, *in_ci):
    return [pytest.param(each, marks=[] if each in in_ci else [pytest.mark.long]) for each in adapters]


def seconds_of(entry):
    """When a journal entry was written, on the scale of a model call's `time`."""
    return int(entry["__REALTIME_TIMESTAMP"]) / 1e6


class Account:
    """One agent's config folder, signed in to a model API that no other account uses."""

    def __init__(self, host, adapter, name, port):
        self.host, self.adapter, self.port = host, adapter, port
        self.folder = f"{HOME}/accounts/{name}" if name else None
        self.env_file = f"{HOME}/accounts/{name or adapter}.env"
        self._workdirs = []
        host.root("systemctl", "enable", "--quiet", "--now", f"model-api@{port}.service")

    def trust(self, *workdirs):
        """Make the folders, and write the set-up afresh if any is new. `harness` does this for its own."""
        if new := [workdir for workdir in workdirs if workdir not in self._workdirs]:
            self._workdirs += new
            setup = mock_setup(
                self.adapter,
                url=f"http://127.0.0.1:{self.port}",
                home=Path(HOME),
                workdirs=[Path(workdir) for workdir in self._workdirs],
                config=self.folder and Path(self.folder),
            )
            self.host.run("mkdir", "-p", *new)
            for path, text in setup.files.items():
                self.host.write(path, text)
            self.host.write(self.env_file, "".join(f"{key}={value}\n" for key, value in setup.env.items()))

    def harness(self, name, *, workdir=None, trusted=True, limits=None, unattended=None, **keys):
        """An enabled harness's tables. It works in ~/work/NAME unless told otherwise."""
        workdir = workdir or f"{HOME}/work/{name}"
        if trusted:
            self.trust(workdir)
        keys = {"harness": self.adapter, "workdir": workdir, "env_file": self.env_file, "enabled": True, **keys}
        inner = {"limits": limits, "unattended": unattended}
        return table(f"harness.{name}", **keys) + "".join(
            table(f"harness.{name}.{key}", **values) for key, values in inner.items() if values
        )

    def shell(self, command):
        """A step that runs a command with this agent's own shell tool."""
        return shell_step(self.adapter, command)

    def update(self, **changes):
        """Change the API's windows, wall or queue, and return its whole state."""
        reply = self.host.run("bash", "-euc", POST, self.port, json.dumps(changes)).stdout
        return json.loads(reply.splitlines()[-1])

    def requests(self):
        """Every request of every boot, oldest first, the agent's own chores included."""
        lines = self.host.read(f"/var/lib/model-api/{self.port}/requests.jsonl").splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def calls(self, saying=""):
        """The model calls of turns, in conversations where the user has said this.

        Each has its `time`, `status` and `step`, what the user has `said` so far, and its `last` two items as JSON.
        """
        turns = (request for request in self.requests() if request.get("main"))
        return [call for call in turns if any(saying in text for text in call["said"])]

    def wait_calls(self, count, saying=""):
        def enough():
            calls = self.calls(saying)
            return len(calls) >= count and calls

        return self.host.wait_for(enough, f"{count} model calls of {self.adapter} {saying}")


class AgentHost(Host):
    """On the real clock, which is the one that the agents write in their records."""

    patience = 240  # on a busy machine, an agent's start alone can take a minute

    def __init__(self, suite, *, resident, binds):
        super().__init__(
            suite, resident=resident, clock=None, binds=[*binds, str(PROGRAMS.parent), f"{TOOLS}:/mnt/agent-tools"]
        )
        self._accounts = []

    def up(self):
        super().up()
        artifacts.put_on_path(self)
        self.root("ln", "-s", *PROGRAMS.iterdir(), OPENCODE, "/usr/local/bin")
        self.root("dd", "of=/etc/systemd/system/model-api@.service", input=API_UNIT)

    def account(self, adapter, name=None):
        """Without a name it is in the agent's usual folder; with one, in ~/accounts/NAME."""
        self._accounts.append(Account(self, adapter, name, FIRST_PORT + len(self._accounts)))
        return self._accounts[-1]

    def type_prompt(self, name, prompt, *, ready):
        """Attach as the user would, wait for `ready` on the screen, and send a prompt. The caller closes the result."""
        terminal = Terminal(self, f"harnessgen attach {name}", columns=200)
        terminal.wait_text(ready)
        terminal.press("-l", f"\x1b[200~{prompt}\x1b[201~")  # as a paste, or Codex takes a quick Enter for part of one
        terminal.wait_text(prompt[-20:])
        terminal.press("Enter")
        return terminal

    def notifier(self):
        """The table that makes `told` work."""
        return table("daemon", notify_command=["sh", "-c", "cat >>told.jsonl"])

    def told(self, name):
        """What notify_command has been given about a harness."""
        lines = (json.loads(line) for line in self.read("told.jsonl").split("\n")[:-1])
        return [line for line in lines if name in line["harnesses"]]

    def wait_told(self, name, event):
        """Wait for a notification, and return the events of all of the harness's."""
        self.wait_for(lambda: event in [line["event"] for line in self.told(name)], f"to be told {event} of {name}")
        return [line["event"] for line in self.told(name)]

    def dump(self):
        calls = [
            f"{account.env_file} {call['time']:.1f} {call['status']} {call['step']} {call['last'][-200:]}"
            for account in self._accounts
            for call in account.calls()[-12:]
        ]
        screens = self.sh(SCREENS, status=None).stdout
        return "\n".join([super().dump(), "the last model calls", *calls, "the terminals", screens])


@pytest.fixture(scope="session")
def agent_programs(can_boot):
    install = [TOOLS / "install-agents"]
    # A second try, since one failed download would otherwise fail every test that has an agent.
    if subprocess.run(install, check=False, stdout=subprocess.DEVNULL).returncode:
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture
def agent_host(suite, resident, venv, binds, agent_programs):
    """The real time, with `harnessgen` and the agents on PATH, and `harnessgen install` not yet run."""
    with free_of_tracebacks(AgentHost(suite, resident=resident, binds=[f"{venv}:{artifacts.VENV}", *binds])) as host:
        yield host
