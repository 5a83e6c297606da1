"""The hosts that figures are taken on, and how a figure is printed."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import artifacts
from host import Host
from mock_setup import PROGRAMS
from real_agents import TOOLS, AgentHost

SUPERVISOR, PM2 = "supervisor==4.3.0", "pm2@7.0.4"
HERE = Path(__file__).resolve().parent
NODE = PROGRAMS.parent / "conda"
PYTHON = f"{artifacts.VENV}/bin/python"


def _install_peers(folder):
    artifacts.pip("download", "--no-deps", "--dest", folder, SUPERVISOR)
    with_node = os.environ | {"PATH": f"{NODE}/bin:{os.environ['PATH']}"}
    subprocess.run(
        ["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", folder, PM2], env=with_node, check=True
    )


def _binds():
    subprocess.run([TOOLS / "install-agents"], check=True, stdout=subprocess.DEVNULL)
    peers = artifacts.once(artifacts.CACHE / f"peers-{SUPERVISOR}-{PM2}", _install_peers)
    own = [f"{peers}:/mnt/peers", f"{NODE}:/mnt/node", f"{HERE}:/mnt/benchmarks"]
    return [f"{artifacts.wheelhouse()}:{artifacts.WHEELHOUSE}", *own]


def _install(host, wheel):
    artifacts.install_wheel(host, wheel)
    # Into the same environment, so that both start the same Python with compiled modules.
    pip = f"{artifacts.WHEELHOUSE}/{max(artifacts.wheelhouse().glob('pip-*.whl')).name}/pip"
    host.root(PYTHON, pip, "install", "--no-index", "--find-links", "/mnt/peers", SUPERVISOR)


@contextmanager
def with_agents(wheel, *binds):
    with AgentHost("bookworm", resident=True, binds=[*_binds(), *binds]) as host:
        _install(host, wheel)
        yield host


def measure(wheel, *arguments):
    """One of measures.py, on a host of its own."""
    with Host(clock=None, binds=_binds()) as host:
        _install(host, wheel)
        artifacts.put_on_path(host)
        return measure_on(host, *arguments)


def measure_on(host, *arguments):
    return json.loads(host.run(PYTHON, "/mnt/benchmarks/measures.py", *arguments, timeout=3000).stdout)


def show(what, figure, unit, most=None, *, beside=None):
    """`most` bounds the ratio to `beside`, a name and its figure, or else the figure itself."""
    judged = figure / beside[1] if beside else figure
    line = f"{what:<48}{figure:>9.3f} {unit:<5}"
    line += f"{judged:>7.2f} x {beside[0]} ({beside[1]:.3f})" if beside else ""
    print(line + ("" if most is None else f"  at most {most}: {'met' if judged <= most else 'MISSED'}"), flush=True)
