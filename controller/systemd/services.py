"""harnessgen's own units, other than a harness's."""

from .units import CONTROLLER, TICK, TIMER

AWAKE = "harnessgen-awake.service"
NOTIFY = "harnessgen-notify.service"

# What each service passes to the executable.
ARGUMENTS = {CONTROLLER: "controller", TICK: "tick", AWAKE: "unit awake", NOTIFY: "unit notify"}
DROP_INS = {service: f"{service}.d/installation.conf" for service in ARGUMENTS}
# Each trigger comes before the service that it would start again.
STOP_ORDER = (TIMER, CONTROLLER, TICK, "harnessgen-awake.path", AWAKE, "harnessgen-notify.path", NOTIFY)
