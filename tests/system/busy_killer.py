"""Runs inside a host: keeps tasks, events and a budget in flight, and kills whatever carries them.

With a seed it goes on until the power is cut. Without one it only sends the events that were never answered.
All that it does and hears goes to the ledger, which the test checks.
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

LEDGER = "ledger.jsonl"
AN_ANSWER, OUTPUT_TOKENS = 0.1, 20_000
TAKERS = ("claude", "codex")
DECK = ("controller",) * 8 + ("command",) * 9 + ("webhooks",) * 2 + ("agent",)
LEAST_LIFE = 15  # seconds between two kills of an agent, or it would get no work done


def note(kind, **fields):
    with Path(LEDGER).open("a") as file:
        file.write(json.dumps({"kind": kind, **fields}) + "\n")


def entries(text, kind):
    return [each for each in map(json.loads, text.split("\n")[:-1]) if each["kind"] == kind]


def noted(kind):
    return entries(Path(LEDGER).read_text(), kind)


def recorded_answers(name):
    """By the agent's own transcripts, which are all that harnessgen could count."""
    found = set()
    for file in Path("accounts", name).rglob("*.jsonl"):
        for line in file.read_text().split("\n")[:-1]:
            if total := re.search(r'"total_token_usage":.*?"output_tokens":(\d+)', line):
                found.add((file, total[1]))
            elif f'"output_tokens":{OUTPUT_TOKENS}' in line and (id := re.search(r'"id":"(msg_\w+)"', line)):
                found.add(id[1])
    return len(found)


def kill(unit, kind, **fields):
    pid = int(subprocess.check_output(["systemctl", "--user", "show", "--value", "-pMainPID", unit]))
    if pid:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            note("fault", of=kind, time=time.time(), **fields)


def post(id):
    from client import post

    if post("in", id=id)["status"] == 202:
        note("accepted", id=id)


def unanswered():
    return sorted({each["id"] for each in noted("posted")} - {each["id"] for each in noted("accepted")})


class Killer:
    def __init__(self, seed):
        self.chance, self.state = random.Random(seed), Path(".local/state/harnessgen")
        self.killed_at = dict.fromkeys(TAKERS, 0 if seed == 0 else time.monotonic())
        self.pool, self.posting = ThreadPoolExecutor(1), None

    def record(self, name):
        return json.loads((self.state / "state.json").read_text())["harnesses"][name]

    def run(self):
        while True:
            self.revive()
            for victim in self.chance.sample(DECK, len(DECK)):
                self.strike(victim)

    def strike(self, victim):
        if victim == "webhooks" or self.chance.random() < 0.15:
            self.send_an_event()
        words, task = self.next_command() if victim == "command" or self.chance.random() < 0.15 else (["true"], None)
        command = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        time.sleep(self.chance.uniform(0, 0.9) ** 2)
        match victim:
            case "command":
                command.kill()
            case "controller":
                kill("harnessgen.service", victim)
            case "webhooks":
                kill("harnessgen-webhooks.service", victim)
            case "agent":
                self.kill_an_agent()
        assert "Traceback" not in (said := command.communicate()[1]), said
        if command.returncode == -signal.SIGKILL:
            note("fault", of="command")
        elif task and command.returncode == 0:
            note("queued", **task)

    def kill_an_agent(self):
        name = min(TAKERS, key=self.killed_at.get)
        if time.monotonic() - self.killed_at[name] > LEAST_LIFE:
            self.killed_at[name] = time.monotonic()
            kill(f"harness@{name}.service", "agent", name=name)

    def revive(self):
        """As its owner would: six kills in a row leave an agent `failed`."""
        for name in TAKERS:
            if self.record(name).get("failed"):
                subprocess.run(["harnessgen", "start", name], stdout=subprocess.DEVNULL, check=False)

    def send_an_event(self):
        """One that got no answer is sent again, and now and then one that did."""
        if self.posting and not self.posting.done():
            return
        if self.posting:
            self.posting.result()
        posted = [each["id"] for each in noted("posted")]
        if again := unanswered() or (posted[-3:] if self.chance.random() < 0.2 else []):
            id = again[0]
        elif len(self.record("hooked")["runs"].get("waiting", [])) < 5:
            note("posted", id=(id := f"event-{len(posted) + 1}"))
        else:
            return
        self.posting = self.pool.submit(post, id)

    def next_command(self):
        name, dice = self.chance.choice(TAKERS), self.chance.random()
        if dice < 0.5 and len(list(self.state.glob("tasks/open/*.json"))) < 6:
            number = str(len(noted("sent")) + 1)
            task, steps = {"name": name, "words": f"Task number {number}."}, Path(f"{name}.script").read_text()
            note("sent", **task)
            return ["harnessgen", "send", name, f"{task['words']} {steps.replace('NUMBER', number)}"], task
        if dice > 0.8:
            self.raise_the_budget()
            return ["harnessgen", "reload"], None
        others = ("start spender", "hold hooked --for 2s", "tick")
        return ["harnessgen", *self.chance.choice(others).split()], None

    def raise_the_budget(self):
        """Only once it is spent, and has been seen to be before: starts have been tried since."""
        config = Path(".config/harness/harness.toml")
        text, answers = config.read_text(), recorded_answers("spender")
        most = round(float(re.search(r"daily_cost_usd = ([\d.]+) # spender", text)[1]) / AN_ANSWER + 0.5)
        if answers < most:
            return
        was_spent = any(each["most"] == most for each in noted("spent"))
        note("spent", most=most, answers=answers)
        if was_spent:
            draft = config.with_suffix(".new")
            draft.write_text(re.sub(r"[\d.]+ # spender", f"{dollars_for(most + 2)} # spender", text))
            draft.replace(config)


def dollars_for(answers):
    """A budget that so many answers spend, and no fewer."""
    return round((answers - 0.5) * AN_ANSWER, 2)


if __name__ == "__main__":
    if sys.argv[1:]:
        Killer(int(sys.argv[1])).run()
    for id in unanswered():
        post(id)
    print(json.dumps({"unanswered": unanswered(), **{name: recorded_answers(name) for name in (*TAKERS, "spender")}}))
