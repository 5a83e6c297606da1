"""The .deb and the .rpm, built once a run, and the Debian packages that go with them."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from artifacts import CACHE, ROOT, once
from host import TESTHOST

APT = "DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends"
ROOT_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
# What the next release adds: a controller that runs it leaves this file in the home folder.
NEW_CODE_MARK = "ran-new-code"


class Packages(NamedTuple):
    deb: Path
    rpm: Path

    @classmethod
    def within(cls, folder):
        return cls(*(next(folder.glob(f"*.{kind}")) for kind in cls._fields))


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _alone_with_apt(*command, **options):
    # A second `apt-get update` fails instead of waiting for the first.
    with (CACHE / "apt.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        output(*command, **options)


def need_tools(*packages):
    _alone_with_apt("bash", "-euc", 'source "$0"; need_packages "$@"', ROOT / "packaging/common.sh", *packages)


def build(source, folder, *kinds, **environment):
    for kind in kinds or Packages._fields:
        _alone_with_apt(source / f"packaging/build-{kind}", folder, env=os.environ | environment)


def this_release(run_folder, source):
    return Packages.within(once(run_folder / "packages", lambda folder: build(source, folder)))


def next_release(run_folder, source):
    """A higher version, in which only the controller, its unit and the answer to /healthz differ."""

    def fill(folder):
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(source, f"{scratch}/source", symlinks=True))
            _edit(copy / "pyproject.toml", r'^version = "', r"\g<0>99")
            _edit(copy / "units/harnessgen.service", r"^Description=", r"\g<0>New ")
            mark = f"import pathlib; pathlib.Path('{NEW_CODE_MARK}').touch()\n"
            _edit(copy / "controller/loop/service.py", r"\Z", mark)
            served = "from . import answers; answers.HEALTHY = answers.HEALTHY._replace(body=b'new')\n"
            _edit(copy / "controller/services/webhooks/service.py", r"\Z", served)
            build(copy, folder, DPKG_DEB_COMPRESSOR_TYPE="none")

    return Packages.within(once(run_folder / "next-packages", fill))


def _edit(file, pattern, replacement):
    text, count = re.subn(pattern, replacement, file.read_text(), flags=re.MULTILINE)
    assert count == 1
    file.write_text(text)


def dependencies(suite, deb, *more):
    """A folder of what apt picks from the suite's archive to satisfy the package."""
    needs = ", ".join([output("dpkg-deb", "--field", deb, "Depends").strip(), *more])
    key = hashlib.sha256(needs.encode() + TESTHOST.read_bytes()).hexdigest()[:10]
    return once(CACHE / f"debs-{suite}-{key}", lambda folder: output(TESTHOST, "fetch", suite, folder, needs))
