"""A plain program that is confined, `shell` and `describe`, on real systemd."""

import pytest
from host import CONFIG, HOME
from tables import OFFICE, table
from user_terminal import Terminal

FOREVER = "exec sleep infinity"
ASKING = "rm -rf /run/user/1000/*; harnessgen ask Now? --blocking; harnessgen stop a 2>said; echo $? >>said"
GIT_SETUP = """
git config --global user.name Dev; git config --global user.email dev@example.org
echo .env >ignored; git config --global core.excludesFile '~/ignored'
git config --file at-work user.email work@example.org; git config --global 'includeIf.gitdir:~/top/.path' '~/at-work'
git config --global url.https://me:MADE-UP@example.org/.insteadOf https://example.org/
git init -q lib; git -C lib commit -qm First --allow-empty
git init -q top; git -C top -c protocol.file.allow=always submodule -q add ~/lib
"""


def confined(name, script=FOREVER, **keys):
    keys = {"harness": "generic", "args": ["-c", script], "workdir": "~/work", "enabled": True, "confine": True, **keys}
    return table(f"harness.{name}", **keys)


@pytest.mark.both_suites
def test_it_is_the_main_process_sees_only_what_is_listed_and_never_runs_unconfined(host):
    # Its home, its config and one of its tools are behind links.
    host.root("sh", "-ec", "mkdir -p /srv/disk/dotfiles /srv/open; chown -R dev /srv/disk /srv/open")
    host.sh(f"mkdir -p work notes out .ssh .local/bin kit $(dirname {CONFIG}); echo key >.ssh/id; echo note >notes/a")
    host.write("kit/tool", "#!/bin/sh\necho tool\n", executable=True)
    host.sh("ln -s ../../kit/tool .local/bin; ln -s /srv/disk linked; mkdir linked/app; touch kit/secret")
    host.sh(GIT_SETUP)
    host.sh("mkdir go; python3 -m venv --without-pip venv; echo 'print(7)' >$(echo venv/lib/*/site-packages)/seven.py")
    host.write("venv/bin/tool", f"#!{HOME}/venv/bin/python\nimport seven\n", executable=True)
    host.write("broken", "#!/nowhere\n", executable=True)
    host.install(
        confined(
            "a", f"echo $$ >pid; {FOREVER}", confine_read=["~/notes"], confine_write="~/out", operating_hours=OFFICE
        ),
        confined("crash", "kill -SEGV $$", restart="no"),
        confined("linked", f"touch made; {FOREVER}", workdir="~/linked/app"),
        confined("sub", workdir="~/top/lib", confine_read=["~/go", "~/.local"], enabled=False),
        confined("venv", cmd="~/venv/bin/tool", enabled=False),
        confined("broken", cmd=f"{HOME}/broken"),
        confined("refused", f"touch ran; {FOREVER}", enabled=False),
        confined("asking", f"{ASKING}; {FOREVER}"),
    )
    pid = host.wait_up("a")
    assert int(host.wait_for(lambda: host.read("work/pid"))) == int(pid)
    host.wait_for(lambda: host.describe("crash").get("last_exit_code") == 139, "the crash")
    host.wait_for(lambda: host.exists("/srv/disk/app/made"))
    assert "No such file" in host.wait_event("broken", "start-failed")["MESSAGE"]
    host.wait_for(lambda: host.read("work/said").endswith("for the operator\n1\n"), "its refusal")
    assert [(ask["harness"], ask["question"]) for ask in host.json("asks")] == [("asking", "Now?")]
    assert "Now?" in host.cli("shell", "asking", "--", "harnessgen", "asks").stdout
    assert "No ask is open" in host.cli("shell", "a", "--", "harnessgen", "asks").stdout

    def inside(script, name="a", status=0):
        return host.cli("shell", name, "--", "sh", "-c", script, status=status).output

    assert inside("tool; cat ~/notes/a; pwd; touch ~/out/b ~/.cache/c /tmp/d") == f"tool\nnote\n{HOME}/work\n"
    assert host.exists("out/b") and not host.exists(".cache/c") and not host.exists("/tmp/d")
    assert inside("ls /tmp ~/.cache", "linked").split() == [f"{HOME}/.cache:", "/tmp:"]
    for mistake in ("cat ~/.ssh/id", "cat ~/kit/secret", "touch ~/notes/b", "touch /srv/open/b", "touch ~/b"):
        inside(mistake, status=1)
    inside("umount -l ~ || unshare -rm umount -l ~; cat ~/.ssh/id", status=1)
    in_git = "touch .env; git status -s; git config user.email; touch ~/go/pkg/a; grep -c MADE-UP ~/.gitconfig"
    assert inside(in_git, "sub", status=1).split() == ["work@example.org", "0"]
    assert inside("~/venv/bin/tool", "venv") == "7\n"
    assert "not found" in host.cli("shell", "a", "--", "no-such-tool", status=127).stderr
    terminal = Terminal(host, "harnessgen shell a")
    terminal.press("echo $((6 * 7)) $(ls ~/.ssh 2>&1); exit 3", "Enter")
    terminal.wait_match(r"(?s)42 .*No such file.*\[exit 3\]")
    reach = host.describe("a")["confinement"]
    assert reach["write"] == [f"{HOME}/out", f"{HOME}/work"] and f"{HOME}/notes" in reach["read"]
    assert "~/out, ~/work" in host.cli("describe", "a").stdout

    host.write(".config/systemd/user/harness@refused.service.d/a.conf", "[Service]\nRestrictNamespaces=yes\n")
    host.systemctl("daemon-reload")
    assert "refuses user namespaces" in host.cli("start", "refused", status=1).output
    host.wait_for(lambda: host.describe("refused").get("attention", {}).get("kind") == "cannot-start")
    assert not host.exists("work/ran")
    without = ("systemd-run", "--user", "--pipe", "--quiet", "-pRestrictNamespaces=yes", host.program)
    assert "confine-refused" in host.run(*without, "doctor", "--json", status=1).stdout

    # With no controller, the backstop ends it at its close.
    host.systemctl("stop", "harnessgen.timer", "harnessgen.service")
    host.set_clock("14:00")
    host.wait_down("a")


def test_a_home_behind_a_link_and_a_state_folder_outside_it_are_hidden_too(host):
    host.root(
        "sh", "-ec", "mkdir -p /srv/disk/home /srv/state; chown dev /srv/disk/home /srv/state; ln -s disk /srv/link"
    )
    host.sh("cd /srv/link/home; mkdir work; touch private")
    environment = {"HOME": "/srv/link/home", "HARNESSGEN_STATE_DIR": "/srv/state", "HARNESSGEN_CONFIG": CONFIG}
    environment |= {"HARNESSGEN_UNIT_DIR": f"{HOME}/.local/share/systemd/user"}
    host.systemctl("set-environment", "HOME=/srv/link/home")
    host.write_config(confined("a", f"ls ~ /srv/disk/home /srv/state >~/work/.new; mv .new seen; {FOREVER}"))
    host.run(host.program, "install", env=environment)
    seen = host.wait_for(lambda: host.read("/srv/disk/home/work/seen"))
    assert "work" in seen and "private" not in seen and "state.json" not in seen
