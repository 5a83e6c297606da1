"""Runs inside the machine: one JSON request a line on the second serial port, and one reply."""

import json
import os
import subprocess
import tty

DEV = {
    "HOME": "/home/dev",
    "USER": "dev",
    "XDG_RUNTIME_DIR": "/run/user/1000",
    "DBUS_SESSION_BUS_ADDRESS": "unix:path=/run/user/1000/bus",
}


def answer(request):
    environment, who = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}, {}
    if not request["root"]:
        environment |= DEV
        who = {"user": 1000, "group": 1000, "cwd": DEV["HOME"]}
    options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": request["timeout"]}
    try:
        done = subprocess.run(request["argv"], input=request["input"], env=environment, **who, **options)
    except (OSError, subprocess.TimeoutExpired) as error:
        return [127, "", str(error)]
    return [done.returncode, done.stdout, done.stderr]


port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
tty.setraw(port)
with os.fdopen(port, "rb") as requests, os.fdopen(os.dup(port), "w") as replies:
    for line in requests:
        try:
            request = json.loads(line)
        except ValueError:
            continue  # its beginning was sent before the port was open
        print(f"\n{request['id']} {json.dumps(answer(request))}", file=replies, flush=True)
