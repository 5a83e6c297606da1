"""The one command that allows user namespaces, run with a `sudo` that only notes what it is given."""

import os
import re
import subprocess

import pytest

from harnessgen.controller.views.confinement import way_to_allow

SUDO = '#!/bin/sh\nif [ "$1" = tee ]; then cat; else echo "$*"; cat; fi\n'


def carried_out(tmp_path, switch, value, executable="/usr/bin/harnessgen"):
    (file := tmp_path / "sys" / switch).parent.mkdir(parents=True)
    file.write_text(f"{value}\n")
    (tmp_path / "sudo").write_text(SUDO)
    (tmp_path / "sudo").chmod(0o700)
    command = re.fullmatch(r"run `(.*)`", way_to_allow(executable, tmp_path / "sys"))[1]
    return subprocess.check_output(["bash", "-c", command], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True)


@pytest.mark.parametrize(
    ("switch", "setting"),
    [
        ("kernel/unprivileged_userns_clone", "kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "user.max_user_namespaces=15000"),
    ],
)
def test_a_switch_that_is_off_is_turned_on(tmp_path, switch, setting):
    assert carried_out(tmp_path, switch, 0) == f"sysctl -p -\n{setting}\n"


def test_under_apparmor_our_program_gets_a_profile_whatever_its_path(tmp_path):
    said = carried_out(tmp_path, "kernel/apparmor_restrict_unprivileged_userns", 1, "/home/o'b $x/[v]/harnessgen")
    assert said.startswith("apparmor_parser -r\n")
    assert f'harnessgen-{os.getuid()} "/home/o\'b $x/\\[v\\]/harnessgen" flags=(unconfined) {{ userns, }}' in said


def test_no_command_is_made_up_for_another_cause(tmp_path):
    assert "`" not in way_to_allow("/usr/bin/harnessgen", tmp_path)
