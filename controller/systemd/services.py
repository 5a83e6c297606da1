"""harnessgen's own units, other than a harness's."""

from harnessgen.controller.systemd.units import CONTROLLER, TIMER

AWAKE = "harnessgen-awake.service"
NOTIFY = "harnessgen-notify.service"

# What each service passes to the executable.
ARGUMENTS = {CONTROLLER: "controller", AWAKE: "unit awake", NOTIFY: "unit notify"}
DROP_INS = {service: f"{service}.d/installation.conf" for service in ARGUMENTS}
# Each trigger comes before the service that it would start again.
STOP_ORDER = (TIMER, CONTROLLER, "harnessgen-awake.path", AWAKE, "harnessgen-notify.path", NOTIFY)
