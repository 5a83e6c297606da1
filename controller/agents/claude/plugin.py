"""Our plugin in a running Claude Code. It submits a prompt as the user's own, and tells what subagents spend.

It reads a named pipe, so waiting costs nothing, and a pipe with no reader shows that the plugin is off.
"""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path

from ...base.errors import Refusal
from ...base.files import replace_file
from ...base.paths import Paths
from ...base.slowness import stretched
from ...store import catalog, harness_folders, pipes
from ..shared import records

LISTENS_WITHIN = 3.0  # seconds, of an agent that has only just started
RECEIPT_WITHIN = 20.0
LOOK_EVERY = 0.05

_SCRIPT = """\
const [folder, receiptFile, statusPrefix] = %s
const subagentTurns = new Set()
let listening = false
let timer, lastStatus

// In the form of the status line's input.
const leaveStatus = async ($) => {
  const [id, usage, now] = await Promise.all([$.session.id(), $.session.usage(), $.clock.now()])
  const windows = usage.rateLimits.map((each) => [
    each.kind,
    { used_percentage: each.percentUsed, resets_at: Date.parse(each.resetsAt) / 1000 },
  ])
  const cost = { total_cost_usd: usage.cost?.usd }
  const status = JSON.stringify({ session_id: id, cost, rate_limits: Object.fromEntries(windows) })
  if (status !== lastStatus) await $.fs.write(`${statusPrefix}${now}`, status)
  lastStatus = status
}

export const register = (on) => {
  on("turn.start", ($, event, next) => {
    if (event.agentId !== undefined) {
      subagentTurns.add(event.turnId)
      timer ??= $.clock.every(2000, () => leaveStatus($).catch(() => {}))
    }
    return next(event)
  })
  on("turn.complete", async ($, event, next) => {
    if (subagentTurns.delete(event.turnId) && subagentTurns.size === 0) {
      timer.cancel()
      timer = undefined
      await leaveStatus($).catch(() => {})
    }
    return next(event)
  })
  on("session.start", async ($, event, next) => {
    const started = await next(event)
    if (listening) return started
    listening = true
    void (async () => {
      const pipe = $.process.spawn({ argv: ["/bin/sh", "-c", 'exec cat <>"$0"', `${folder}/bell`], cwd: "/" })
      for await (const wake of pipe) {
        const receipt = await $.fs
          .read(`${folder}/prompt`)
          .then((text) => $.prompt.submit({ text, asUser: true }))
          .catch((error) => ({ drop: String(error) }))
        await $.fs.write(receiptFile, JSON.stringify({ drop: receipt.drop }))
      }
    })()
    return started
  })
}
"""


def install(paths: Paths, name: str) -> Path:
    """Writes the plugin and makes its pipe. Returns the plugin's folder."""
    plugin, folder = _folder(paths, name).with_name("inbox-plugin"), _folder(paths, name)
    statuses = harness_folders.path_of(paths, name) / harness_folders.TO_COLLECT
    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": "harnessgen-tasks"}),
        "hooks/hooks.json": json.dumps({"modules": ["./register.js"]}),
        "hooks/register.js": _SCRIPT % json.dumps([str(folder), str(_receipt(paths, name)), str(statuses)]),
    }
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    for relative, content in files.items():
        (plugin / relative).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(plugin / relative, content, durable=False)
    pipes.make(folder / "bell")
    return plugin


def deliver(paths: Paths, name: str, text: str) -> None:
    folder = _folder(paths, name)
    pipe, receipt = folder / "bell", _receipt(paths, name)
    if not os.path.lexists(pipe) or not _wait_for(lambda: pipes.has_reader(pipe), LISTENS_WITHIN):
        raise Refusal("Claude Code has not loaded harnessgen's plugin")
    harness_folders.discard(receipt)
    replace_file(folder / "prompt", text, durable=False)

    def answer() -> records.Record | None:
        return records.parse(harness_folders.read(receipt))

    if not pipes.wake(pipe) or not _wait_for(lambda: answer() is not None, RECEIPT_WITHIN):
        raise Refusal("harnessgen's plugin gave no receipt")
    if why := records.text(answer(), "drop"):
        raise Refusal(f"Claude Code dropped it ({why})")


def _wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    give_up = time.monotonic() + stretched(seconds)
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(LOOK_EVERY)
    return True


def _receipt(paths: Paths, name: str) -> Path:
    return harness_folders.path_of(paths, name) / "receipt.json"


def _folder(paths: Paths, name: str) -> Path:
    """Where the pipe and the prompt are: not in the plugin, which Claude Code reloads when a file of it changes."""
    return catalog.AGENT_FILES.path(paths, name) / "inbox"
