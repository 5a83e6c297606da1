"""Boot a host for each part of the benchmark, and print each figure beside its target."""

import sys
import tempfile
from pathlib import Path

import artifacts
from host import why_no_host
from real_backlog import backlog, ten_tasks
from real_confinement import entering
from real_costs import agents, history
from real_phone import phone
from real_rehearsal import rehearsal
from real_review import review
from real_tasks import tasks
from rig import measure, show


def idle(wheel):
    few, many = (measure(wheel, "idle", count) for count in (10, 200))
    for count, seen, most in ((10, few, 0.8), (200, many, None)):
        ours, supervisord, pm2 = seen["harnessgen"], seen["supervisord"], seen["pm2"]
        show(f"idle CPU, {count}", ours["cpu"], "ms/s", most, beside=("supervisord", supervisord["cpu"]))
        show("", ours["cpu"], "ms/s", beside=("pm2", pm2["cpu"]))
        show(f"memory, {count}", ours["memory"], "MiB", most and 1.17, beside=("supervisord", supervisord["memory"]))
        show("", ours["memory"], "MiB", beside=("pm2", pm2["memory"]))
        show(f"list, {count}", ours["list"], "ms", beside=("supervisorctl status", supervisord["list"]))
        show("", ours["list"], "ms", beside=("pm2 list", pm2["list"]))
    show("memory at 200, over that at 10", many["harnessgen"]["memory"] - few["harnessgen"]["memory"], "MiB")


def gate(wheel):
    seen = measure(wheel, "gate")
    show("wind-down hook, no pause", seen["gate"], "ms", 0.25, beside=("python3 -c pass", seen["python"]))


def boundary(wheel):
    for count, most in ((1, 1.5), (200, 20)):
        seen = measure(wheel, "boundary", count)
        show(f"boundary to running, {count}", seen["open"], "s", most)
        show(f"boundary to stopped, {count}", seen["close"], "s", most)
        show(f"lateness of a tick meanwhile, {count}", seen["late"], "s", 1)


def starts(wheel):
    for verb, seen in measure(wheel, "starts", 100).items():
        show(f"100 {verb}s", seen["harnessgen"], "s", beside=("supervisord", seen["supervisord"]))
        show("", seen["harnessgen"], "s", beside=("bare systemd", seen["systemd"]))


def scale(wheel):
    small, large = (measure(wheel, "scale", count) for count in (100, 1000))
    for command in small:
        for kind, unit in (("time", "ms"), ("memory", "MiB")):
            show(f"{command}, 1,000: {kind}", large[command][kind], unit, 12, beside=("100", small[command][kind]))


def ticks(wheel):
    seen = measure(wheel, "ticks", 100_000)
    show("100,000 ticks: second half's peak over first's", seen["gained"], "MiB", 0.5)
    show("100,000 ticks: highest over lowest", seen["range"], "MiB")


def per_tick(wheel):
    show("resident = false, 10: CPU", measure(wheel, "per_tick", 10)["cpu"], "ms/s")


IN_ORDER = (idle, gate, boundary, starts, agents, history, scale, ticks, per_tick, tasks, ten_tasks, backlog, review)
IN_ORDER += (entering, rehearsal, phone)
PARTS = {part.__name__: part for part in IN_ORDER}


def main():
    if reason := why_no_host():
        sys.exit(reason)
    if set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"the parts are: {' '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as scratch:
        source, dist = Path(scratch, "source"), Path(scratch, "dist")
        artifacts.copy_source(source)
        artifacts.build_wheel(source, dist)
        for name in sys.argv[1:] or PARTS:
            PARTS[name](next(dist.glob("*.whl")))


if __name__ == "__main__":
    main()
