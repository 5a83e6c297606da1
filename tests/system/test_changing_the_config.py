"""`rename`, `remove`, `edit` and `status NAME`, on real systemd."""

from contextlib import closing

import pytest
from host import CONFIG, HOME
from tables import EVENING, harness, table
from test_real_confinement import CLAUDE, CODEX, EVERY_PERMISSION, SAID, repository
from test_real_dialogs import send, wait_task
from test_real_tasks import in_parallel
from user_terminal import Terminal


def test_a_linked_config_is_edited_and_no_harness_may_do_that(host):
    tries = "for c in 'remove b' 'rename b c' edit; do EDITOR=true harnessgen $c; done 2>~/tried; exec sleep infinity"
    tables = ["# mine\n", harness("a", tries), harness("b", operating_hours=EVENING)]
    host.install(*tables, table("profile.both", harnesses=["a", "b"]))
    host.sh(f"mkdir dotfiles; mv {CONFIG} dotfiles/h.toml; ln -s {HOME}/dotfiles/h.toml {CONFIG}")
    host.wait_for(lambda: host.read("tried").count("a harness may not") == 3, "three refusals")
    host.cli("start", "b", "--for", "2h")
    before, lease = host.read(CONFIG), host.describe("b")["lease_until"]

    assert "late is running" in host.cli("rename", "b", "late").stdout
    assert host.json("status", "late")["lease_until"] == lease and host.is_down("b")
    assert host.read(CONFIG) == before.replace("harness.b", "harness.late").replace('"b"', '"late"')

    for command in ("report", "logs", "capture", "edit", "remove"):
        assert "did you mean 'late'?" in host.run("env", "EDITOR=true", "harnessgen", command, "ltae", status=1).stderr

    host.write("editor", f"grep -q 99:00 $1 && sed -i s/99:00/23:00/ $1 || sed -i s/{EVENING}/18:00-99:00/ $1")
    with closing(Terminal(host, "EDITOR='sh editor' harnessgen edit", columns=200)) as terminal:
        terminal.wait_text("Edit it again?")
        assert EVENING in host.read(CONFIG)
        terminal.press("Enter")
        terminal.wait_text("is in force")
    assert host.describe("late")["operating_hours"] == "18:00-23:00"

    assert "It leaves no checkout" in host.cli("remove", "late").stdout
    assert host.is_down("late") and list(host.listing()) == ["a"]
    assert not host.sh("find .local/share/systemd -name 'harness@late*' -o -name 'harness@b*'").stdout
    assert host.sh(f"readlink {CONFIG}").stdout.strip() == f"{HOME}/dotfiles/h.toml"
    assert host.read(CONFIG).startswith("# mine\n") and 'harnesses = ["a"]' in host.read(CONFIG)


@pytest.mark.long
def test_an_agent_keeps_all_its_work_through_a_rename_and_leaves_it_when_removed(agent_host):
    host = agent_host
    host.sh("git config --global user.name Dev; git config --global user.email dev@example.org")
    accounts, tables = {name: host.account(name) for name in (CLAUDE, CODEX)}, []
    for name, account in accounts.items():
        keys = {"worktree": True, "confine": True, "args": EVERY_PERMISSION[name], "unattended": {"mode": "on"}}
        tables.append(account.harness(name, workdir=repository(host, f"src/{name}"), **keys))
    host.install(*tables)

    def night(old):
        account, new = accounts[old], f"new-{old}"
        first = send(host, old, account.shell("touch first"), SAID)
        wait_task(host, old, first, "done")
        second = send(host, old, account.shell("touch begun"), {**account.shell("touch ended"), "until": "go"}, SAID)
        queued = send(host, old, account.shell("touch queued"), SAID)
        before = host.describe(old)
        folder = before["worktree"]["folder"]
        host.wait_for(lambda: host.exists(f"{folder}/begun"), "uncommitted work")
        assert f"still has tasks {second} {queued}" in host.cli("remove", old, status=1).stderr

        assert host.json("rename", old, new)["closing"]
        account.update(go=True)
        host.wait_down(old)
        host.wait_up(new)
        wait_task(host, new, second, "done")
        wait_task(host, new, queued, "done")
        after = host.json("status", new)
        assert (after["session"], after["worktree"]["folder"]) == (before["session"], folder)
        assert after["awaiting_review"] == [first, second, queued]
        said = account.calls()[-1]["said"]
        assert [sum(f"touch {each}" in text for text in said) for each in ("first", "begun", "queued")] == [1, 1, 1]
        host.cli("accept", first, second)
        assert host.sh(f"ls src/{old}").stdout.split() == ["begun", "ended", "f", "first"]

        cut = send(host, new, account.shell("touch half"), {**SAID, "until": "never"})
        waiting = send(host, new, account.shell("touch not-begun"), SAID)
        host.wait_for(lambda: host.exists(f"{folder}/half"), "uncommitted work")
        removed = host.json("remove", new, "--cancel")
        assert (removed["cancelled"], removed["closing"]) == ([cut, waiting], False)
        assert removed["left"]["awaiting_review"] == [queued, cut] and removed["left"]["checkout"] == folder
        assert removed["left"]["branches"] == [f"harness/{old}"] and host.exists(removed["left"]["own_folder"])
        assert "half" in host.cli("review", cut).stdout and not account.calls("not-begun")
        host.cli("accept", queued)
        assert host.exists(f"src/{old}/queued")

    in_parallel(night, accounts)
    assert host.listing() == {}
