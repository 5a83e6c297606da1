"""Runs inside a host until its power is cut: feeds a shared queue, taps Retry, and kills whatever carries either."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

from busy_killer import LEAST_LIFE, kill, note, noted

TEAM = ("first", "second")
DECK = ("controller",) * 6 + ("command",) * 6 + ("listener",) * 3 + ("git",) * 2 + ("agent",)
GIVES_UP_EVERY = 4
STATE = Path(".local/state/harnessgen")


def tap_retry(chance, topic):
    """Each task's first Retry is tapped, and then again at any time: also once that task has failed anew."""
    with urlopen(f"{topic}/json?poll=1") as answer:
        messages = [json.loads(line) for line in answer]
    for message in messages:
        task = message.get("title", "").partition(" failed")[0].rpartition(" ")[2]
        for button in (each for each in message.get("actions", ()) if each["label"] == "Retry"):
            if task not in {each["task"] for each in noted("button")}:
                note("button", task=task, url=button["url"], body=button["body"])
    buttons = noted("button")
    for button in buttons[-1:] + chance.sample(buttons, min(1, len(buttons))):
        urlopen(button["url"], button["body"].encode()).close()


def next_command(chance):
    if chance.random() < 0.6 and len(list(STATE.glob("tasks/open/*.json"))) < 4:
        note("sent", number=(number := len(noted("sent")) + 1))
        steps = Path("gives-up" if number % GIVES_UP_EVERY == 0 else "works").read_text().replace("NUMBER", str(number))
        return ["send", "--profile", "team", f"Task number {number}. {steps}"], number
    return chance.choice(("tick", "review", "reload", "start first", "start second")).split(), None


def kill_git():
    give_up = time.monotonic() + 1
    while time.monotonic() < give_up:
        for pid in subprocess.run(["pgrep", "-x", "git"], capture_output=True, check=False).stdout.split()[:1]:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
                return note("fault", of="git")
        time.sleep(0.05)
    return None


def run(seed, topic):
    chance, killed_at = random.Random(seed), dict.fromkeys(TEAM, time.monotonic())
    listener_killed_at = time.monotonic()
    while True:
        for victim in chance.sample(DECK, len(DECK)):
            if victim == "listener":
                tap_retry(chance, topic)
            is_commanded = victim == "command" or chance.random() < 0.3
            words, number = next_command(chance) if is_commanded else (["--version"], None)
            command = subprocess.Popen(["harnessgen", *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            time.sleep(chance.uniform(0, 0.9) ** 2)
            match victim:
                case "command":
                    command.kill()
                case "controller":
                    kill("harnessgen.service", victim)
                case "listener" if time.monotonic() - listener_killed_at > LEAST_LIFE:  # or it could act on no tap
                    listener_killed_at = time.monotonic()
                    kill("harnessgen-phone.service", victim)
                case "git":
                    kill_git()
                case "agent" if time.monotonic() - killed_at[name := min(TEAM, key=killed_at.get)] > 2 * LEAST_LIFE:
                    killed_at[name] = time.monotonic()
                    kill(f"harness@{name}.service", victim, name=name)
            assert b"Traceback" not in (said := command.communicate()[1]), said
            if command.returncode == -signal.SIGKILL:
                note("fault", of="command")
            elif number and command.returncode == 0:
                note("queued", number=number)


if __name__ == "__main__":
    run(int(sys.argv[1]), sys.argv[2])
