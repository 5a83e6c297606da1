"""harnessgen's own units, other than a harness's."""

from pathlib import Path

from .units import CONTROLLER, TICK, TIMER

AWAKE = "harnessgen-awake.service"
NOTIFY = "harnessgen-notify.service"
PHONE = "harnessgen-phone.service"
REPORT = "harnessgen-report.service"
WEBHOOKS = "harnessgen-webhooks.service"
WEBHOOKS_SOCKET = "harnessgen-webhooks.socket"
WEBHOOKS_MEND = "harnessgen-webhooks-mend.service"
BACKSTOP = "harnessgen-backstop.service"
BACKSTOP_TIMER = "harnessgen-backstop.timer"
BACKSTOP_PATH = "harnessgen-backstop.path"
BACKSTOP_NOTIFY = "harnessgen-backstop-notify.service"
BACKSTOP_DROP_IN = f"{TIMER}.d/backstop.conf"
NOTIFY_PATH = "harnessgen-notify.path"
NOTIFY_DROP_IN = f"{NOTIFY_PATH}.d/installation.conf"

# Where the deb and the rpm put the static units.
PACKAGED = Path("/usr/lib/systemd/user")

# What each service passes to the executable.
ARGUMENTS = {
    CONTROLLER: "controller",
    TICK: "tick",
    AWAKE: "unit awake",
    NOTIFY: "unit notify",
    REPORT: "unit report",
    WEBHOOKS: "unit webhooks",
    WEBHOOKS_MEND: "unit webhooks-mend",
}
DROP_INS = {service: f"{service}.d/installation.conf" for service in ARGUMENTS}
# Each trigger comes before the service that it would start again.
STOP_ORDER = (
    *(TIMER, CONTROLLER, TICK, WEBHOOKS_MEND, WEBHOOKS_SOCKET, WEBHOOKS),
    *("harnessgen-awake.path", AWAKE, REPORT, PHONE, NOTIFY_PATH, NOTIFY),
    *(BACKSTOP_TIMER, BACKSTOP_PATH, BACKSTOP, BACKSTOP_NOTIFY),
)
