"""Config tables for system tests."""

import json

OFFICE = "Mon-Fri 09:00-13:00"
EVENING = "18:00-22:00"
FOREVER = "exec sleep infinity"


def table(header, **keys):
    """A TOML table; a key set to None is left out. JSON's strings, numbers and lists are TOML too."""
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value is not None]
    return f"[{header}]\n{''.join(lines)}"


def harness(name, script=FOREVER, **keys):
    """An enabled generic harness that notes each start, for `Host.starts`, and then runs a shell script."""
    script = f"echo $$ >>~/{name}.starts; {script}"
    return table(f"harness.{name}", **{"harness": "generic", "args": ["-c", script], "enabled": True, **keys})


def job(name, script="true", **keys):
    """A command for a schedule or a trigger to fire, which notes each start as `harness` does."""
    return table(
        f"harness.{name}", harness="command", argv=["sh", "-c", f"echo $$ >>~/{name}.starts; {script}"], **keys
    )


def agent(name, cmd, **keys):
    """An enabled terminal agent, on a terminal, with a stand-in for the real program."""
    return table(f"harness.{name}", **{"harness": "claude-code", "cmd": cmd, "resume": False, "enabled": True, **keys})


def after(file):
    """Shell that waits until the test creates a file."""
    return f"until [ -e ~/{file} ]; do sleep 0.2; done"
