"""Boot a host for each part of the benchmark, and print each figure beside its target."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import artifacts
from host import Host, why_no_host
from real_tasks import tasks

SUPERVISOR, PM2 = "supervisor==4.3.0", "pm2@7.0.4"
HERE = Path(__file__).resolve().parent


def install_peers(folder):
    artifacts.pip("download", "--no-deps", "--dest", folder, SUPERVISOR)
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", folder, PM2], check=True)
    shutil.copy(subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip(), folder / "node")


def measure(wheel, *arguments):
    peers = artifacts.once(artifacts.CACHE / f"peers-{SUPERVISOR}-{PM2}", install_peers)
    binds = [f"{artifacts.wheelhouse()}:{artifacts.WHEELHOUSE}", f"{peers}:/mnt/peers", f"{HERE}:/mnt/benchmarks"]
    with Host(clock=None, binds=binds) as host:
        artifacts.install_wheel(host, wheel)
        artifacts.put_on_path(host)
        # Into the same environment, so that both start the same Python with compiled modules.
        pip = f"{artifacts.WHEELHOUSE}/{max(artifacts.wheelhouse().glob('pip-*.whl')).name}/pip"
        python = f"{artifacts.VENV}/bin/python"
        host.root(python, pip, "install", "--no-index", "--find-links", "/mnt/peers", SUPERVISOR)
        return json.loads(host.run(python, "/mnt/benchmarks/measures.py", *arguments, timeout=3000).stdout)


def show(what, figure, unit, most=None, *, beside=None):
    """`most` bounds the ratio to `beside`, a name and its figure, or else the figure itself."""
    judged = figure / beside[1] if beside else figure
    line = f"{what:<48}{figure:>9.3f} {unit:<5}"
    line += f"{judged:>7.2f} x {beside[0]} ({beside[1]:.3f})" if beside else ""
    print(line + ("" if most is None else f"  at most {most}: {'met' if judged <= most else 'MISSED'}"), flush=True)


def idle(wheel):
    few, many = (measure(wheel, "idle", count) for count in (10, 200))
    for count, seen, most in ((10, few, 1), (200, many, 0.5)):
        ours, supervisord, pm2 = seen["harnessgen"], seen["supervisord"], seen["pm2"]
        show(f"idle CPU, {count}", ours["cpu"], "ms/s", most, beside=("supervisord", supervisord["cpu"]))
        show("", ours["cpu"], "ms/s", beside=("pm2", pm2["cpu"]))
        show(f"memory, {count}", ours["memory"], "MiB", 0.55 if count == 10 else None, beside=("pm2", pm2["memory"]))
        show("", ours["memory"], "MiB", beside=("supervisord", supervisord["memory"]))
        show(f"list, {count}", ours["list"], "ms", 0.7, beside=("supervisorctl status", supervisord["list"]))
        show("", ours["list"], "ms", beside=("pm2 list", pm2["list"]))
    show("memory at 200, over that at 10", many["harnessgen"]["memory"] - few["harnessgen"]["memory"], "MiB", 5)


def gate(wheel):
    seen = measure(wheel, "gate")
    show("wind-down hook, no pause", seen["gate"], "ms", 0.25, beside=("python3 -c pass", seen["python"]))


def boundary(wheel):
    for count, most in ((1, 1.5), (200, 20)):
        seen = measure(wheel, "boundary", count)
        show(f"boundary to running, {count}", seen["open"], "s", most)
        show(f"boundary to stopped, {count}", seen["close"], "s", most)
        show(f"lateness of a tick meanwhile, {count}", seen["late"], "s", 1)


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


PARTS = {part.__name__: part for part in (idle, gate, boundary, scale, ticks, per_tick, tasks)}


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
