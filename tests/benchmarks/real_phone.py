"""How soon a tap takes effect, and what the phone's listener holds in memory."""

import re
from statistics import median

from ntfy_server import LISTENER, Ntfy, installed
from real_agents import script, seconds_of
from rig import show, with_agents

ROUNDS = 7
# It prints when it began.
TAP = """
import sys, time, urllib.request
url, body = sys.stdin.read().split()
print(time.time())
urllib.request.urlopen(url, body.encode())
"""


def phone(wheel):
    with with_agents(wheel, installed()) as host:
        server, claude = Ntfy(host), host.account("claude-code")
        host.install(claude.harness("a", args=["--permission-mode", "manual"]))
        server.subscribe()
        host.cli("send", "a", script(*(claude.shell(f"touch ~/file-{number}") for number in range(ROUNDS)), {}))
        denials = [_tap(server, f"for Bash: touch ~/file-{n}", "permission-denied", n + 1) for n in range(ROUNDS)]
        answers = []
        for number in range(ROUNDS):
            host.cli("ask", f"Question {number}?", "--harness", "a", "--blocking", "--default", "no")
            answers.append(_tap(server, f"Question {number}?", "ask-answered", number + 1))
        for what, seconds in {"a prompt is denied": denials, "an ask is answered": answers}.items():
            show(f"from a tap until {what}", median(seconds), "s", 2)
            show("  the slowest", max(seconds), "s", 2)
        # The server has no certificate, so what HTTPS adds is taken by pointing the listener at a closed port.
        show("the listener's peak memory", _peak(host), "MiB", 30)
        host.sh("sed -i 's,http://127.0.0.1:8090,https://127.0.0.1:1,' .local/state/harnessgen/phone/settings.json")
        host.systemctl("restart", LISTENER)
        host.wait_for(lambda: ("phone-not-listening", None) in host.findings())
        show("  with the certificates for HTTPS", _peak(host), "MiB", 30)


def _tap(server, words, event, count):
    button = server.wait_shown(words)["actions"][0]
    began = float(server.host.run("python3", "-c", TAP, input=f"{button['url']} {button['body']}").stdout)
    server.host.wait_event("a", event, count=count)
    return seconds_of(server.host.events("a", event)[count - 1]) - began


def _peak(host):
    return int(re.search(r"VmHWM:\s*(\d+)", host.read(f"/proc/{host.pid(LISTENER)}/status"))[1]) / 1024
