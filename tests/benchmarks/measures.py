"""Runs inside a host, as its user, and prints one measure as JSON."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

BIN = Path(sys.executable).parent
CONFIG = Path.home() / ".config/harness/harness.toml"
PM2 = ("/mnt/node/bin/node", "/mnt/peers/node_modules/pm2/bin/pm2")
PROGRAM = ["/bin/sleep", "infinity"]
IDLE_FOR = 120
MINUTE = timedelta(minutes=1)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def table(name, opens, closes, note=""):
    keys = f'harness = "command"\nargv = {json.dumps(PROGRAM)}\nenabled = true\ndescription = "{note}"\n'
    return f'[harness.{name}]\n{keys}operating_hours = "TZ=UTC {opens:%H:%M}-{closes:%H:%M}"\n'


def configure(count, opens, closes, *, preface="", note=""):
    CONFIG.parent.mkdir(parents=True, exist_ok=True)
    CONFIG.write_text(preface + "".join(table(f"p{n}", opens, closes, note) for n in range(count)))


def running():
    return len(run("systemctl", "--user", "list-units", "--state=running", "--no-legend", "harness@*").splitlines())


def install_running(count, **options):
    now = datetime.now(UTC)
    configure(count, now - 60 * MINUTE, now + 300 * MINUTE, **options)
    run("harnessgen", "install")
    wait_for(lambda: running() == count)


def controller(key):
    return int(run("systemctl", "--user", "show", "--value", f"--property={key}", "harnessgen.service"))


def cpu_ms(pids):
    """On the CPU, by the scheduler's own count, with the children that have been waited for."""
    own = sum(
        int(task.read_text().split()[0]) for pid in pids for task in Path(f"/proc/{pid}/task").glob("*/schedstat")
    )
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return own / 1e6 + sum(int(stat[13]) + int(stat[14]) for stat in stats) * 1000 / os.sysconf("SC_CLK_TCK")


def memory_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def system_pids():
    """systemd, its user manager, the buses and journald: where harnessgen may cause work."""
    return run("pgrep", "^(systemd|dbus-daemon|systemd-journal)$").split()


def medians_ms(commands, rounds):
    """Taken in turn, so that all meet the same noise."""
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            began = time.perf_counter()
            run(*command)
            times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.median(each) for name, each in times.items()}


def start_supervisord(count):
    Path("supervisord.conf").write_text(
        "[supervisord]\nminfds=4096\n[unix_http_server]\nfile=/tmp/supervisor.sock\n"
        "[supervisorctl]\nserverurl=unix:///tmp/supervisor.sock\n"
        "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
        + "".join(f"[program:p{n}]\ncommand={' '.join(PROGRAM)}\n" for n in range(count))
    )
    run(BIN / "supervisord")
    wait_for(
        lambda: (
            subprocess.run([BIN / "supervisorctl", "status"], capture_output=True, text=True).stdout.count("RUNNING")
            == count
        )
    )
    return int(Path("supervisord.pid").read_text())


def start_pm2(count):
    apps = [{"name": f"p{n}", "script": PROGRAM[0], "args": PROGRAM[1:], "interpreter": "none"} for n in range(count)]
    Path("apps.json").write_text(json.dumps({"apps": apps}))
    run(*PM2, "start", "apps.json")
    assert run(*PM2, "jlist").count('"status":"online"') == count
    return int(Path(".pm2/pm2.pid").read_text())


def idle(count):
    install_running(count)
    pids = {"harnessgen": controller("MainPID"), "supervisord": start_supervisord(count), "pm2": start_pm2(count)}
    charged = {name: [pid, *(system_pids() if name == "harnessgen" else ())] for name, pid in pids.items()}
    time.sleep(40)  # for start-up work and Node's first collections to end
    before = {name: cpu_ms(each) for name, each in charged.items()}
    time.sleep(IDLE_FOR)
    seen = {
        name: {"cpu": (cpu_ms(charged[name]) - before[name]) / IDLE_FOR, "memory": memory_mib(pid)}
        for name, pid in pids.items()
    }
    # What systemd and the buses spend with no controller is not harnessgen's doing.
    run("systemctl", "--user", "stop", "harnessgen.timer", "harnessgen.service")
    run("systemctl", "--user", "stop", "harnessgen-backstop.service")  # the stop above has called it
    time.sleep(5)
    before_rest = cpu_ms(system_pids())
    time.sleep(IDLE_FOR / 2)
    seen["harnessgen"]["cpu"] -= (cpu_ms(system_pids()) - before_rest) / (IDLE_FOR / 2)
    run("systemctl", "--user", "start", "harnessgen.timer")
    time.sleep(5)
    listings = {
        "harnessgen": ["harnessgen", "list"],
        "supervisord": [BIN / "supervisorctl", "status"],
        "pm2": [*PM2, "list"],
    }
    return {name: seen[name] | {"list": took} for name, took in medians_ms(listings, 31).items()}


def gate():
    """The very command that Claude Code is given."""
    CONFIG.parent.mkdir(parents=True)
    CONFIG.write_text('[limits]\nmode = "pause"\n[harness.a]\nharness = "claude-code"\ncmd = "~/agent"\n')
    Path("agent").write_text("#!/bin/sh\nexec sleep infinity\n")
    Path("agent").chmod(0o755)
    run("harnessgen", "install")
    run("harnessgen", "start", "a")
    settings = json.loads(Path(os.environ["XDG_RUNTIME_DIR"], "harnessgen/agents/a/settings.json").read_text())
    (hook,) = (entry["hooks"][0] for entry in settings["hooks"]["PreToolUse"] if not entry["matcher"])
    return medians_ms({"gate": ["sh", "-c", hook["command"]], "python": ["python3", "-c", "pass"]}, 201)


def journal(*matches):
    return [json.loads(line) for line in run("journalctl", "--user", "--output=json", *matches).splitlines()]


def logged_at(entry):
    return int(entry["__REALTIME_TIMESTAMP"]) / 1e6


def boundary(count):
    """Two more harnesses have leases that end in the thick of the starts and the stops, to show a late tick."""
    opens = (datetime.now(UTC) + timedelta(seconds=75)).replace(second=0, microsecond=0)
    closes = opens + MINUTE
    edges = {"opening": opens, "closing": closes}
    leased = "".join(table(name, opens + 300 * MINUTE, opens + 360 * MINUTE) for name in edges)
    configure(count, opens, closes, preface=leased)
    run("harnessgen", "install")
    for name, edge in edges.items():
        run("harnessgen", "start", name, "--for", f"{edge.timestamp() + 5 - time.time():.0f}s")
    pid = controller("MainPID")
    time.sleep(closes.timestamp() + 45 - time.time())
    assert controller("MainPID") == pid

    def last(job):
        entries = journal(f"JOB_TYPE={job}", "JOB_RESULT=done")
        done = [entry for entry in entries if entry["USER_UNIT"].startswith("harness@p")]
        assert len(done) == count, (job, len(done))
        return logged_at(done[-1])

    def lateness(name):
        (began,), (ended,) = (journal(f"HARNESS={name}", f"HARNESS_EVENT=lease-{edge}") for edge in ("start", "end"))
        return logged_at(ended) - datetime.fromisoformat(began["HARNESS_NEXT"]).timestamp()

    return {
        "open": last("start") - opens.timestamp(),
        "close": last("stop") - closes.timestamp(),
        "late": max(map(lateness, edges)),
    }


def starts(count):
    """Each supervisor's own commands, which return once all are up, or down."""
    install_running(count)
    start_supervisord(count)
    unit = Path.home() / ".config/systemd/user/bare@.service"
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.write_text(f"[Service]\nType=exec\nExecStart={' '.join(PROGRAM)}\n")
    bare = [f"bare@{n}" for n in range(count)]
    run("systemctl", "--user", "start", *bare)
    ways = {
        "harnessgen": lambda verb: ["harnessgen", verb, "--all"],
        "supervisord": lambda verb: [BIN / "supervisorctl", verb, "all"],
        "systemd": lambda verb: ["systemctl", "--user", verb, *bare],
    }
    times = {verb: {name: [] for name in ways} for verb in ("stop", "start")}
    for _ in range(5):
        for name, command in ways.items():
            for verb, left in (("stop", 2 * count), ("start", 3 * count)):
                time.sleep(2)  # for the last command's wake to settle
                times[verb][name].append(medians_ms({name: command(verb)}, 1)[name] / 1000)
                assert int(run("pgrep", "--count", "--exact", "sleep")) == left
    return {verb: {name: statistics.median(each) for name, each in by.items()} for verb, by in times.items()}


def status_beside_supervisord():
    """With the harnesses that are there already."""
    start_supervisord(10)
    ours = {command: ["harnessgen", command] for command in ("status", "list")}
    return medians_ms(ours | {"supervisord": [BIN / "supervisorctl", "status"]}, 31)


def tick_and_list():
    return medians_ms({command: ["harnessgen", command] for command in ("tick", "list")}, 21)


def scale(count):
    """Out of hours, so that no program starts. Each reload rewrites every unit."""
    now = datetime.now(UTC)
    window, preface = (now + 300 * MINUTE, now + 360 * MINUTE), "[daemon]\nwatch_config = false\n"
    configure(count, *window, preface=preface)
    run("harnessgen", "install")
    seen = {}
    for command in ("check", "reload", "tick"):
        times, peaks = [], []
        for round in range(5):
            configure(count, *window, preface=preface, note=f"{command} {round}")
            began = time.perf_counter()
            child = subprocess.Popen(["harnessgen", command], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            times.append((time.perf_counter() - began) * 1000)
            peaks.append(usage.ru_maxrss / 1024)
        seen[command] = {"time": statistics.median(times), "memory": max(peaks)}
    return seen


def ticks(count):
    install_running(10)
    environment = run("systemctl", "--user", "show", "--value", "--property=Environment", "harnessgen.service")
    return json.loads(run("env", *environment.split(), sys.executable, __file__, "ticks_here", str(count)))


def ticks_here(count):
    """Full ticks, back to back: the controller's own idle ones do far less."""
    from harnessgen.controller.base.paths import Paths
    from harnessgen.controller.loop.tick import Ticker
    from harnessgen.controller.systemd.bus import connect

    async def keep_ticking():
        paths, sizes = Paths.from_environment(), []
        async with connect(paths) as manager:
            ticker = Ticker(paths, manager)
            for number in range(count):
                await ticker.tick()
                if number % 100 == 0:
                    sizes.append(memory_mib(os.getpid()))
        # Peaks, because the size rises and falls with each garbage collection.
        half = len(sizes) // 2
        return {"gained": max(sizes[half:]) - max(sizes[:half]), "range": max(sizes) - min(sizes)}

    return asyncio.run(keep_ticking())


def per_tick(count):
    install_running(count, preface="[daemon]\nresident = false\n")
    time.sleep(5)
    before = cpu_ms(pids := system_pids())
    time.sleep(30)
    return {"cpu": (cpu_ms(pids) - before) / 30}


if __name__ == "__main__":
    measures = (
        idle,
        gate,
        boundary,
        starts,
        status_beside_supervisord,
        tick_and_list,
        scale,
        ticks,
        ticks_here,
        per_tick,
    )
    measure = {each.__name__: each for each in measures}[sys.argv[1]]
    print(json.dumps(measure(*map(int, sys.argv[2:]))))
