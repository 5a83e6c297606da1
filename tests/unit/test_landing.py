"""A task's branch, from being cut to landing, with the real git."""

import shutil
from itertools import count

import pytest
from checkouts import commit, git, write
from workshop import Workshop

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.git import branches, stale_locks
from harnessgen.controller.git.program import Git
from harnessgen.controller.unit.landing import NotWanted

pytestmark = pytest.mark.usefixtures("journalled", "no_syncs")
CHECK = "sh test.sh"
COMMIT = "git add -A; git commit -qm"


@pytest.fixture(params=["worktree", pytest.param("clone", marks=pytest.mark.slow)])
def shop(request, paths, tmp_path, monkeypatch):
    monkeypatch.setattr(Git, "sync", lambda git: None)
    monkeypatch.setattr(stale_locks, "STALE_AFTER", 0.05)
    return Workshop(paths, tmp_path / "repo", confine=request.param == "clone")


def test_a_failed_task_keeps_its_mess_and_the_next_lands_without_it(shop):
    agent, bad, good = shop.agent(), shop.task("Break it", check=CHECK), shop.task("Add b\n\nand more", check=CHECK)
    assert agent.do(bad, "touch broken out.log").status == 1
    result = agent.do(good, f"touch b; {COMMIT} Mine; touch c")
    assert (result.status, [each.subject for each in result.findings.commits]) == (0, ["Mine", "Add b"])
    assert (shop.files("harness/a"), shop.files(bad.branch), shop.files("HEAD")) == ({"b", "c"}, {"broken"}, set())
    assert agent.sh("git status -sb; ls *.log") == "## harness/a\nout.log"


def test_a_task_that_changes_nothing_is_not_checked_unless_it_said_done(shop):
    agent = shop.agent(check="echo ran")
    for script in ("true", "touch x.log", f"touch x; {COMMIT} In; git rm -q x; git commit -qm Out"):
        result = agent.do(shop.task(), script)
        assert (result.findings.changed, result.output, result.findings.commits) == (False, "", ())
    assert agent.do(replace(shop.task(), said_done=True), "true").output == "ran"
    assert shop.subjects("harness/a") == []


WANDERINGS = {
    "a branch of its own": f"git switch -qc fix/login; touch x; {COMMIT} X; touch y",
    "and back again": f"git switch -qc fix; touch x; {COMMIT} X; git switch -q -; touch y",
    "two branches": f"git switch -qc one; touch x; {COMMIT} X; git switch -qc two HEAD^; touch y; {COMMIT} Y",
    "a detached head": f"git switch -q --detach; touch x y; {COMMIT} X",
    "a reset to its owner's branch": "touch lost; git add -A; git commit -qm Z; git reset -q --hard {own}; touch x y",
    "a rebase onto it": f"touch x y; {COMMIT} X; git rebase -qf {{own}}",
    "a merge of it": f"touch x; {COMMIT} X; git merge -q --no-ff --no-edit {{own}}; touch y",
    "an amend elsewhere": f"touch x; {COMMIT} X; git switch -qc fix; touch y; git add y; git commit -q --amend -m XY",
    "the landing branch itself": f"git switch -q harness/a; touch x y; {COMMIT} X",
    "a deleted branch": "b=$(git branch --show-current); git switch -qc fix; git branch -qD $b; touch x y",
    "a push to it": f"touch x y; {COMMIT} X; git push -q . HEAD:harness/a",
    "a worktree inside its own": f"git worktree add -q in/w -b w; cd in/w; touch x; {COMMIT} X; touch y",
    "a look at another branch": "git switch -q other; git reset -q --hard; git switch -q -; touch x y",
    "a rewrite of every file": "touch x y; find . -maxdepth 2 -type f -exec sed -i s/nothing// {{}} +",
    "a rebase that it left": f"touch x; {COMMIT} X; git rebase -qf --exec false HEAD^ || touch y",
}


@pytest.mark.parametrize("script", WANDERINGS.values(), ids=list(WANDERINGS))
def test_its_work_is_found_wherever_it_went_and_lands_only_if_it_passes(shop, script):
    agent, task = shop.agent(), shop.task(check=f"test -e {shop.outside}/go")
    agent.do(shop.task("First"), "touch first")
    git(shop.repo, "switch", "-c", "other")
    git(commit(shop.repo, {"experiment": ""}), "switch", "-")
    agent.place.arrange(task)
    commit(shop.repo, {"owners": ""})
    agent.sh(script.format(own=shop.own))
    assert agent.finish(task).status == 1 and shop.files("harness/a") == {"first"}
    (shop.outside / "go").touch()
    assert agent.finish(task).findings.commits
    assert shop.files("harness/a") - {"owners"} == {"first", "x", "y"}
    assert shop.subjects("harness/a").count("First") == 1 and agent.sh("git status -sb -uno") == "## harness/a"
    assert not agent.do(shop.task(), "true").findings.changed


def test_an_amend_of_the_last_task_s_commit_lands_as_a_commit_of_its_own(shop):
    agent = shop.agent()
    agent.do(shop.task("Add f"), "echo tpyo >f")
    agent.do(shop.task("Mend it"), "echo typo >f; git commit -qa --amend --no-edit")
    assert shop.subjects("harness/a") == ["Add f", "Mend it"] and shop.show("harness/a", "f") == "typo"


def test_a_task_that_overwrites_gitignore_neither_lands_nor_takes_away_what_was_ignored(shop):
    agent = shop.agent(setup="mkdir -p node_modules; touch node_modules/lib")
    agent.sh("touch secret.log")
    for check in ("false", "true"):
        agent.do(task := shop.task(check=check), "test -e secret.log -a -e node_modules/lib; echo dist >.gitignore")
        assert shop.files(task.branch) == set()
    assert not agent.do(shop.task(), "test -e secret.log -a -e node_modules/lib").findings.changed


def test_a_file_that_always_differs_counts_only_when_it_is_edited(shop):
    commit(shop.repo, {"run.bat": "one\r\n"})
    write(shop.repo, {".gitattributes": "*.bat text eol=crlf"})
    git(shop.repo, "add", ".gitattributes"), git(shop.repo, "commit", "-m", "Line ends")
    agent = shop.agent()
    agent.sh("touch run.bat")
    agent.do(shop.task(check="false"), "touch x")
    agent.do(shop.task(), "echo two >>run.bat")
    assert "two" in shop.show("harness/a", "run.bat")


def test_a_new_file_in_a_folder_that_setup_made_is_the_task_s(shop):
    shop.agent(setup="mkdir -p config; touch config/local").do(shop.task(), "touch config/app")
    assert shop.files("harness/a") == {"config/app"}


def test_a_task_that_broke_setup_gets_its_next_turn(shop):
    agent, task = shop.agent(setup="test ! -e bad.lock", check="true"), shop.task()
    assert "its setup exited" in agent.do(task, "touch bad.lock x").output
    agent.place.arrange(None)
    assert agent.do(task, "rm bad.lock").findings.commits


def test_a_commit_that_its_owner_has_amended_or_left_elsewhere_leaves_the_landing_branch(shop):
    agent = shop.agent()
    commit(shop.repo, {"secret": "", "b": ""})
    agent.do(shop.task(), "test -e secret; touch x")
    agent.sh(f"touch by-hand; {COMMIT} Hand")
    git(shop.repo, "rm", "secret"), git(shop.repo, "commit", "--amend", "--no-edit")
    git(shop.repo, "switch", "-c", "wip"), commit(shop.repo, {"wip": ""})
    agent.do(shop.task(), "test -e wip; touch y")
    git(shop.repo, "switch", shop.own)
    agent.do(shop.task(), "touch z")
    assert shop.files("harness/a") == {"b", "by-hand", "x", "y", "z"}
    assert git(shop.repo, "log", "--format=%s", "harness/a", "--", "secret") == ""


def test_an_agent_that_is_still_in_a_worktree_that_it_has_lost_takes_no_task(shop):
    agent = shop.agent()
    agent.harness = replace(agent.harness, worktree=False)
    with pytest.raises(Refusal, match="no longer has"):
        agent.place.arrange(shop.task(landing=""))


def test_changes_that_are_no_task_s_are_saved_and_not_blamed(shop, journalled):
    agent = shop.agent()
    for name in ("one", "two"):
        agent.sh(f"touch by-hand-{name}; {COMMIT} {name}; touch loose-{name}")
        assert not agent.do(shop.task(), "true").findings.changed
    assert shop.files("harness/a") == {"by-hand-one", "by-hand-two"}
    assert "loose-two" in shop.files("harness-saved/a") and "loose-one" in shop.files("harness-saved/a^2")


def test_what_a_check_writes_or_commits_is_nobody_s_work(shop):
    agent = shop.agent()
    task = shop.task(
        check="touch made; git add -A; git -c user.name=c -c user.email=c@c commit -qm C; touch more; test -e y"
    )
    assert agent.do(task, "touch x").status == 1 and agent.sh("git status -s; ls m* || true") == ""
    assert agent.do(task, "touch y").status == 0
    assert shop.files("harness/a") == {"x", "y"} and agent.sh("git status -s") == ""


def test_what_no_commit_can_hold_leaves_with_its_task_and_comes_back_with_it(shop):
    agent, task = shop.agent(), shop.task(check="false")
    agent.sh("ln -s /usr node_modules")
    agent.do(task, "git init -q inner; echo 1 >inner/f; echo cache >>.gitignore; mkdir cache; touch cache/big")
    assert not agent.do(shop.task(), "test ! -e inner/f; test ! -e cache/big; test -h node_modules").findings.changed
    agent.place.arrange(task)
    assert agent.sh("cat inner/f; ls cache; git status -s") == "1\nbig\n?? node_modules"
    assert shop.files(task.branch) == {"inner"}


def test_an_edit_in_a_submodule_is_a_change_and_does_not_reach_the_next_task(shop, tmp_path):
    local = ("-c", "protocol.file.allow=always", "submodule")
    git(shop.repo, *local, "add", commit(tmp_path / "lib", {"f": "old"}), "lib")
    commit(shop.repo, {})
    agent, task = shop.agent(), shop.task(check="false")
    agent.sh("git -c protocol.file.allow=always submodule update --init")
    assert agent.do(task, "echo new >lib/f").findings.changed
    assert not agent.do(shop.task(), "grep -q old lib/f").findings.changed
    assert agent.do(replace(task, check=""), "grep -q new lib/f").findings.commits


def test_a_file_that_it_stops_tracking_stays_out(shop):
    shop.agent().do(shop.task(), "git rm -q --cached a; echo /a >>.gitignore; rm -r tests; touch tests")
    assert git(shop.repo, "ls-tree", "-r", "--name-only", "harness/a").split() == [".gitignore", "test.sh", "tests"]


FLAGS = {
    "echo exit 0 >test.sh": ["check-changed"],
    "touch made": [],
    "echo exit 0 >lint.sh": ["check-changed"],
    "rm tests/test_a.py": ["tests-removed"],
    "sed -i 1d tests/test_a.py": ["tests-removed"],
    "mv tests/test_a.py tests/test_b.py": [],
    "echo 'def test_three(): pass' >>tests/test_a.py": [],
}


@pytest.mark.parametrize(("script", "flags"), FLAGS.items())
@pytest.mark.parametrize("landing", ["harness/a", ""])
def test_flags(shop, script, flags, landing):
    task = shop.task(landing=landing, check="sh ./test.sh && test -e made || sh lint.sh")
    if not landing and ("sed" in script or "mv" in script):  # it then knows only which files there are
        flags = ["tests-removed"] if "mv" in script else []
    assert [*shop.agent(worktree=bool(landing)).do(task, script).findings.flags] == flags


def test_its_owner_s_commits_come_in_before_a_task_if_they_merge(shop):
    agent = shop.agent()
    agent.do(shop.task(), "sed -i s/1/one/ a")
    commit(shop.repo, {"b": ""})
    agent.do(shop.task(), "test -e b; touch c")
    commit(shop.repo, {"a": "uno\n", "d": ""})
    agent.do(shop.task(), "test ! -e d; touch e")
    assert shop.files("harness/a") == {"b", "c", "e"}


def test_a_task_that_was_cherry_picked_does_not_conflict_with_a_later_one(shop):
    agent = shop.agent()
    first = agent.do(shop.task(), "sed -i s/1/one/ a").findings.commits[0].id
    agent.do(shop.task(), "sed -i s/one/ONE/ a")
    commit(shop.repo, {"b": ""})
    git(shop.repo, "cherry-pick", first)
    agent.do(shop.task(), "test -e b; grep -q ONE a")


def test_two_agents_land_in_turn_and_each_check_sees_the_other_s_work(shop):
    (a, b), (one, two) = map(shop.agent, "ab"), (shop.task(text, "harness/p", check="ls x*") for text in ("One", "Two"))
    b.place.arrange(two)
    assert a.do(one, "touch x1").output == "x1"
    assert b.do(two, "touch x2").output == "x1\nx2"
    assert shop.subjects("harness/p") == ["One", "Two"] and shop.subjects("harness/b") == []
    b.place.rest_if_free()
    assert b.sh("git status -sb; ls x* || true") == "## harness/b"


def test_a_landing_branch_that_moves_during_a_check_has_it_run_again(shop):
    other = git(shop.repo, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Other").strip()
    theirs, runs = f"git -C {shop.repo}", shop.outside / "runs"
    check = (
        f"echo >>{runs}; {theirs} merge-base --is-ancestor {other} harness/a || {theirs} branch -f harness/a {other}"
    )
    agent = shop.agent(confine_write=(shop.outside, shop.repo))
    agent.do(shop.task("Mine", check=check), "touch x")
    assert shop.subjects("harness/a") == ["Other", "Mine"] and runs.read_text() == "\n\n"


@pytest.mark.parametrize("mend", ["echo both >a", "true"])
def test_a_conflict_is_left_in_the_files_and_no_marker_lands(shop, mend):
    (a, b), (one, two) = map(shop.agent, "ab"), (shop.task(text, "harness/p") for text in ("One", "Two"))
    b.place.arrange(two)
    a.do(one, f"echo one >a; {COMMIT} Same")
    assert b.do(two, f"echo two >a; {COMMIT} Same").findings.conflict == "a" and "<<<<<<<" in b.sh("cat a")
    found = b.do(replace(two, conflicts=1), mend).findings
    assert (found.conflict, shop.show("harness/p", "a").strip()) == (("a", "one") if mend == "true" else ("", "both"))
    assert git(shop.repo, "rev-list", "--merges", "harness/p") == ""


def test_a_task_does_not_bring_back_one_that_was_rejected_under_it(shop):
    agent, task = shop.agent(), shop.task()
    agent.do(shop.task(), "touch rejected")
    agent.place.arrange(task)
    git(shop.repo, "branch", "-f", "harness/a", shop.own)
    agent.do(task, "touch x")
    assert shop.files("harness/a") == {"x"}


def test_a_landing_that_was_never_reported_is_found_after_a_rejection_has_rewritten_it(shop):
    agent, task = shop.agent(), shop.task("Mine")
    agent.do(shop.task(), "touch rejected")
    agent.do(task, "touch x")
    git(shop.repo, "switch", "--ignore-other-worktrees", "harness/a")
    git(shop.repo, "rebase", "--onto", shop.own, "HEAD^")
    git(shop.repo, "switch", shop.own)
    if not (agent.folder / ".git").is_dir():  # a worktree has that branch out, and `reject` brings it along
        git(agent.folder, "reset", "--hard")
    found = agent.do(task, "true").findings
    assert found.changed and [each.subject for each in found.commits] == shop.subjects("harness/a") == ["Mine"]


def test_the_last_failure_says_whether_the_check_failed_before(shop):
    agent = shop.agent()
    for check, failed_before in ((CHECK, False), ("false", True)):
        task = replace(shop.task(check=check), failed_checks=3)
        assert agent.do(task, "touch broken").findings.failed_before is failed_before
        assert shop.files(task.branch) == {"broken"}


def test_another_agent_takes_a_task_with_what_the_first_left_uncommitted(shop):
    (a, b), task = map(shop.agent, "ab"), shop.task(landing="harness/p")
    a.place.arrange(task)
    a.sh("touch half")
    b.do(task, "test -e half; touch rest")
    a.place.arrange(None)
    assert shop.files("harness/p") == {"half", "rest"} and a.sh("git status -sb") == "## harness/a"


def test_a_branch_that_its_owner_has_out_is_never_moved(shop):
    agent, task = shop.agent(), shop.task()
    agent.place.arrange(task)
    git(shop.repo, "switch", "harness/a")
    assert f"harness/a is checked out in {shop.repo}" in agent.do(task, "touch x").findings.problem
    assert git(shop.repo, "status", "--porcelain") == "" and shop.files(task.branch) == {"x"}
    with pytest.raises(Refusal, match="is checked out in"):
        agent.place.arrange(shop.task())


def test_a_task_that_is_cancelled_during_its_check_does_not_land(shop):
    agent, task = shop.agent(), shop.task(check="true")
    agent.place.arrange(task)
    agent.sh("touch x")
    with pytest.raises(NotWanted):
        agent.place.finish(task, lambda: False)
    agent.place.arrange(None)
    assert (shop.files("harness/a"), shop.files(task.branch)) == (set(), {"x"})


def test_a_deleted_checkout_or_landing_branch_is_made_again(shop):
    agent, task = shop.agent(), shop.task()
    agent.place.arrange(task)
    agent.sh(f"touch x; {COMMIT} X")
    if shop.confine:  # a clone's commits are fetched when a turn ends
        assert agent.finish(replace(task, check="false")).status == 1
    shutil.rmtree(agent.folder)
    agent = shop.agent()
    agent.place.arrange(task)
    git(shop.repo, "branch", "-D", "harness/a")
    agent.do(task, "test -e x")
    assert shop.files("harness/a") == {"x"}


def test_no_hook_runs_and_a_missing_name_or_key_loses_nothing(shop):
    write(shop.repo, {f".git/hooks/{name}": "#!/bin/sh\nexit 1" for name in ("pre-commit", "reference-transaction")})
    agent = shop.agent()
    for hook in (shop.repo / ".git/hooks").iterdir():
        hook.chmod(0o755)
    for key, value in {"commit.gpgSign": "true", "gpg.program": "false", "user.useConfigOnly": "true"}.items():
        git(shop.repo, "config", key, value)
    assert agent.do(shop.task(), "touch x").findings.commits


def test_setup_runs_again_for_a_new_lock_file_and_what_it_makes_never_lands(shop):
    agent = shop.agent(setup="mkdir -p env; cat *.lock >env/has 2>/dev/null; echo set-up >>a", check="cat env/has")
    assert agent.do(shop.task(), "echo v2 >deps.lock").output == "v2"
    assert shop.files("harness/a") == {"deps.lock"} and "set-up" not in shop.show("harness/a", "a")
    assert agent.sh("cat env/has") == "v2"


class Cut(BaseException):
    """The power."""


@pytest.mark.slow
@pytest.mark.parametrize("has_run", [False, True], ids=["before", "after"])
def test_a_cut_at_any_git_command_loses_nothing_and_lands_the_task_once(request, monkeypatch, shop, has_run):
    agent, real, plan = shop.agent(), Git.answer, {"left": -1}

    def answer(git, *arguments, **keys):
        plan["left"] -= not is_only_a_read(arguments)
        if plan["left"] == 0:
            plan["left"] = -1
            real(git, *arguments, **keys) if has_run else leave_locks(git, arguments)
            raise Cut
        return real(git, *arguments, **keys)

    def through_a_cut(task, act):
        try:
            return act()
        except Cut:
            cuts.append(task.id)
            agent.place.arrange(task)  # as the next launch does
            return act()

    monkeypatch.setattr(Git, "answer", answer)
    # Without --long, each case takes a share of the steps.
    for step in count(1) if request.config.getoption("--long") else count(1 + has_run, 15 if shop.confine else 2):
        cuts, bad, good = [], shop.task(f"Bad {step}"), shop.task(f"Good {step}", check=f"touch made; {CHECK}")
        agent.place.arrange(bad)
        agent.sh(f"touch broken bad-{step}")
        commit(shop.repo, {f"owners-{step}": ""})
        plan["left"] = step
        through_a_cut(good, lambda good=good: agent.place.arrange(good))
        agent.sh(f"git switch -qc own-{step}; touch x-{step}; {COMMIT} 'X {step}'; git switch -q -; touch y-{step}")
        found = through_a_cut(good, lambda good=good: agent.finish(good)).findings
        plan["left"] = -1
        files = shop.files("harness/a")
        assert {f"x-{step}", f"y-{step}", f"owners-{step}"} <= files and not files & {"broken", "made"}, step
        assert [each.subject for each in found.commits] == [f"Good {step}"], step
        assert shop.subjects("harness/a").count(f"Good {step}") == 1 and f"bad-{step}" in shop.files(bad.branch)
        assert agent.sh("git status -sb") == "## harness/a" and "harness-saved" not in git(shop.repo, "branch")
        if not cuts:
            break
    assert step > 20


def test_a_clone_outlives_a_kill_while_it_was_given_the_refs_of_another_agent_s_task(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(stale_locks, "STALE_AFTER", 0.05)
    shop = Workshop(paths, tmp_path / "repo", confine=True)
    agent, other, theirs = shop.agent(), shop.agent("b"), shop.task(landing="harness/b")
    git(shop.repo, "update-ref", "refs/harnessgen/base/gone", "HEAD")
    agent.do(shop.task(), "touch one; git pack-refs --all")
    other.do(theirs, "touch theirs")
    git(shop.repo, "update-ref", "-d", "refs/harnessgen/base/gone")
    locks = f"{branches.base_of(theirs.branch)}.lock packed-refs.lock packed-refs.new"
    agent.sh(f"cd .git; mkdir -p refs/harnessgen/base; touch {locks}")
    assert agent.do(shop.task(), "touch two").findings.commits
    assert shop.files("harness/a") == {"one", "two"}


def test_a_fetch_leaves_the_lock_of_a_commit_that_the_agent_is_making(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(stale_locks, "STALE_AFTER", 0.05)
    shop = Workshop(paths, tmp_path / "repo", confine=True)
    (agent := shop.agent()).place.arrange(None)
    agent.sh(f"touch one; {COMMIT} One; touch .git/index.lock")
    agent.place.fetch()
    assert shop.files("harness/a") == {"one"} and agent.sh("ls .git/*.lock") == ".git/index.lock"


def is_only_a_read(arguments):
    """A cut there is the same as one after the last write."""
    reads = ("rev-parse", "log", "merge-base", "for-each-ref", "symbolic-ref", "config", "worktree", "diff-tree")
    return arguments[0] in reads


def leave_locks(git, arguments):
    if arguments[0] in ("checkout", "update-index", "status"):
        (git.path_of("--git-dir") / "index.lock").touch()
    elif arguments[0] == "update-ref" and f"{branches.HEADS}harness/a" in arguments:
        (git.path_of("--git-common-dir") / "refs/heads/harness/a.lock").touch()


def test_with_no_worktree_it_is_only_compared_with_how_the_task_found_it(shop):
    agent, (one, two) = shop.agent(worktree=False, check=f"touch made; {CHECK}"), (shop.task(landing="") for _ in "12")
    agent.sh("touch by-hand")
    assert not agent.do(one, "touch x.log").findings.changed
    assert not agent.do(replace(one, said_done=True), "true").findings.changed
    agent.sh("touch by-hand-again")
    assert not agent.do(one := replace(one, retries=1), "true").findings.changed
    found = agent.do(two, "echo true >test.sh; rm tests/test_a.py").findings
    assert found.changed and found.flags == ("check-changed", "tests-removed")
    assert not agent.do(one, "true").findings.changed and agent.do(two, "true").findings.changed
    assert git(shop.repo, "branch", "--format=%(refname:short)").split() == [shop.own]
