"""Removing a package leaves nothing up, in whichever order one `systemctl stop` takes its units."""

from pathlib import Path

from host import CONTROLLER, HOME, TIMER
from tables import harness

MAINTAIN = Path(__file__).resolve().parents[2] / "packaging/system/maintain"
# Stops one unit at a time, in the worst order: services first. After the controller it waits for a timer that is
# still set to fire.
UNLUCKY_SYSTEMCTL = f"""#!/bin/sh
[ "$2" = stop ] || exec /usr/bin/systemctl "$@"
real() {{ /usr/bin/systemctl --user "$@"; }}
shift 2
units=$(real list-units --plain --no-legend "$@" | cut -d' ' -f1)
for unit in $(echo "$units" | grep '[.]service$') $(echo "$units" | grep -v '[.]service$'); do
    real stop "$unit"
    echo "$unit" >>~/stopped
    [ "$unit" = {CONTROLLER} ] || continue
    while real --quiet is-active {TIMER} && ! real --quiet is-active {CONTROLLER}; do sleep 0.1; done
done
"""


def test_the_timer_cannot_start_the_controller_again(host):
    host.install(harness("a"))
    host.wait_up("a")
    host.write("unlucky/systemctl", UNLUCKY_SYSTEMCTL, executable=True)
    host.write("maintain", MAINTAIN.read_text(), executable=True)

    # This host has no /usr/bin/harnessgen, so `uninstall` fails and the script's own stops do all the work.
    host.sh(f"PATH={HOME}/unlucky:$PATH {HOME}/maintain stop-own-harnesses", status=127)

    assert host.systemctl("list-units", "--no-legend", "harness*").stdout == ""
    assert {TIMER, CONTROLLER} <= set(host.read("stopped").split())
