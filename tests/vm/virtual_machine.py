"""A throwaway machine with its own kernel, clock and disks, for what a container cannot show.

It is emulated, so it needs no KVM, and starts Python about 100 times slower than a host. It has no network.
"""

import json
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import artifacts
from host import TESTHOST, Host, moment, unit

HERE = Path(__file__).resolve().parent
MODULES = (
    "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk "
    "crc16 crc32c_generic mbcache jbd2 ext4"
)
# With no writeback, only a sync puts anything on a disk, however long a slow command takes.
KERNEL_OPTIONS = "console=ttyS0 rw quiet mitigations=off sysctl.vm.dirty_writeback_centisecs=0"
# Only a failing test waits this long.
TIMEOUT = 600


def sh(script, *arguments, **options):
    subprocess.run(["sh", "-euc", script, "sh", *arguments], check=True, **options)


def kernel():
    """A folder with Debian's kernel, and in ram/ what it needs to mount a disk."""

    def fetch(folder):
        script = f"""
            kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends:/ {{print $2; exit}}')
            apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static
            for deb in *.deb; do dpkg -x "$deb" unpacked; done
            mkdir ram
            cp unpacked/boot/vmlinuz-* vmlinuz
            find unpacked -path '*bin/busybox' -type f -exec cp {{}} ram ';'
            for module in {MODULES}; do
                find unpacked -name "$module.ko*" -exec cp {{}} ram ';'
                if [ -e "ram/$module.ko.xz" ]; then ram/busybox unxz "ram/$module.ko.xz"; fi
                if [ -e "ram/$module.ko" ]; then echo "$module" >>ram/modules; fi
            done
            rm -r unpacked *.deb
        """
        sh(script, cwd=folder)

    return artifacts.once(artifacts.CACHE / "vm-kernel", fetch)


class VirtualMachine(Host):
    """A `Host` on Debian 12 with `venv` installed. Boots on entry, and ends on exit or when this process dies."""

    def __init__(self, folder, venv):
        super().__init__()
        self.folder, self._venv, self._qemu = folder, venv, None

    def __enter__(self):
        try:
            self._make_disks()
            self._boot(moment("10:00"))
            artifacts.put_on_path(self)
            self.root("sync")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._kill()
        for disk in self.folder.glob("*.disk"):
            disk.unlink()

    def _make_disks(self):
        image = subprocess.check_output([TESTHOST, "image", self.suite], text=True).strip()
        ram = shutil.copytree(kernel() / "ram", self.folder / "ram")
        for name in ("init", "command_server.py", "commands.service"):
            shutil.copy(HERE / name, ram)
        script = """
            (cd ram; find . | cpio --quiet -o -H newc) >initrd
            disk() { mke2fs -q -t ext4 -b 4096 -E lazy_itable_init=0 -d "$2" "$1.disk" "$3" >/dev/null; }
            disk root "$1" 2G
            disk home "$1/home" 32M
            disk venv "$2" 256M
        """
        sh(script, image, self._venv, cwd=self.folder)

    def _boot(self, at):
        command = f"""
            setpriv --pdeathsig KILL qemu-system-x86_64 -m 1G -smp 1 -nodefaults -nic none -display none
            -rtc base={at:%Y-%m-%dT%H:%M:%S} -initrd initrd -serial file:console.log
            -serial unix:commands,server,nowait -qmp unix:monitor,server,nowait
        """.split()
        command += ["-kernel", kernel() / "vmlinuz", "-append", KERNEL_OPTIONS]
        for disk in ("root", "home", "venv"):
            command += ["-drive", f"file={disk}.disk,format=raw,if=virtio,cache=unsafe"]
        self._qemu = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL)
        self._wait_for_an_answer()

    def _wait_for_an_answer(self):
        def answers():
            assert self._qemu.poll() is None, "qemu has exited"
            with suppress(OSError):
                return self.root("true", timeout=3)
            return False

        self.wait_for(answers, f"the machine to answer; see {self.folder / 'console.log'}")

    def _kill(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    @contextmanager
    def _connect(self, name, timeout):
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(timeout)
            link.connect(str(self.folder / name))
            with link.makefile("rw", errors="replace") as lines:
                yield lines

    def _monitor(self, command, **arguments):
        with self._connect("monitor", TIMEOUT) as link:
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments}):
                print(json.dumps(request), file=link, flush=True)
                reply = next(each for each in map(json.loads, link) if "return" in each or "error" in each)
                assert "return" in reply, reply
        return reply["return"]

    def _testhost(self, verb, *command, status=0, timeout=TIMEOUT, input=""):
        assert verb in ("run", "root"), f"a virtual machine has no {verb}"
        argv, number = [str(word) for word in command], time.time_ns()
        request = {"id": number, "root": verb == "root", "argv": argv, "input": input, "timeout": timeout}
        with self._connect("commands", timeout + 5) as link:
            print(f"\n{json.dumps(request)}", file=link, flush=True)
            reply = next((line for line in link if line.startswith(f"{number} ")), None)
        assert reply, "the machine is gone"
        done = subprocess.CompletedProcess(argv, *json.loads(reply.partition(" ")[2]))
        done.output = done.stdout + done.stderr
        assert status in (None, done.returncode), f"{shlex.join(argv)}: exit {done.returncode}\n{done.output}"
        return done

    def wait_for(self, condition, what=None, *, timeout=TIMEOUT):
        return super().wait_for(condition, what, timeout=timeout)

    def journal(self, name=None, **fields):
        """As a host's, but journalctl does the choosing: a serial port is too slow for the rest."""
        matches = [f"{key}={value}" for key, value in {"USER_UNIT": name and unit(name), **fields}.items() if value]
        lines = self.root("journalctl", "--quiet", "--all", "--output=json", *matches).stdout
        return [json.loads(line) for line in lines.split("\n") if line]

    def log(self, pattern):
        """The journal's lines that match, whoever wrote them."""
        return self.root("journalctl", "--quiet", "--output=cat", f"--grep={pattern}", status=None).stdout.splitlines()

    def dump(self):
        if self.is_asleep():
            return "It is suspended."
        return self.root("journalctl", "--lines=100", "--no-hostname", "--output=short-monotonic").output

    # Time and power

    def now(self):
        return moment(self.root("date", "--utc", "--iso-8601=seconds").stdout.strip())

    def set_clock(self, when):
        self.root("date", "--set", moment(when).isoformat())
        self._set_hardware_clock(moment(when))

    def _set_hardware_clock(self, when):
        """Writes the emulated chip's registers, which hold decimal digits. Register 11 stops it meanwhile."""
        fields = {0: "%S", 2: "%M", 4: "%H", 7: "%d", 8: "%m", 9: "%y"}
        for register, value in [(11, "82"), *((at, when.strftime(field)) for at, field in fields.items()), (11, "02")]:
            for line in (f"o /b 0x70 {register}", f"o /b 0x71 0x{value}"):
                self._monitor("human-monitor-command", **{"command-line": line})

    def is_asleep(self):
        return self._monitor("query-status")["status"] == "suspended"

    def suspend(self, *, until):
        self.root("systemctl", "suspend", "--check-inhibitors=no")
        self.wake(at=until)

    def wake(self, *, at):
        """Once it is asleep. The kernel learns from the hardware clock how long it slept."""
        self.wait_for(self.is_asleep, "the machine to suspend")
        self._set_hardware_clock(moment(at))
        self._monitor("system_wakeup")
        self._wait_for_an_answer()

    def power_cut(self, *, at=None):
        at = moment(at) if at else self.now()
        self._kill()
        self._boot(at)

    def home_after_a_power_cut(self, folder):
        """Fills `folder` with what /home would hold had the power failed now, and lets the machine run on.

        The page cache is in the machine's memory, so a copy of its disk has none of it.
        """
        copy = self.folder / "cut.disk"
        self._monitor("stop")
        shutil.copy(self.folder / "home.disk", copy)
        self._monitor("cont")
        # Only what mounting it would do: replay the file system's journal.
        script = 'e2fsck -p -E journal_only "$1" || [ $? = 1 ]; debugfs -R "rdump /dev $2" "$1"'
        sh(script, copy, folder, capture_output=True)
