import pytest

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.config.project import find_project_file, load_project
from harnessgen.controller.config.stored import config_from_json, to_json
from harnessgen.controller.model.config import Config, Limits

A = '[harness.a]\nharness = "codex"\n'


@pytest.fixture
def write(tmp_path):
    def write(text, folder="shop"):
        file = tmp_path / folder / "harness.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    return write


def test_harnesses_are_named_for_the_folder_enabled_and_run_there(write):
    file = write(f'{A}[web]\ncmd = "x"\nworkdir = "web"\nenabled = false')
    name, loaded = load_project(file, AGENTS)
    assert name == "shop"
    assert [(each.name, each.enabled, each.workdir) for each in loaded.config.harnesses.values()] == [
        ("shop/a", True, file.parent),
        ("shop/web", False, file.parent / "web"),
    ]
    assert config_from_json(to_json(loaded.config)) == loaded.config


def test_a_written_name_outranks_the_folders(write):
    name, loaded = load_project(write(f'[project]\nname = "till"\n{A}', folder="-odd"), AGENTS)
    assert (name, list(loaded.config.harnesses)) == ("till", ["till/a"])


def test_a_folder_whose_name_will_not_do_asks_for_one(write):
    (error,) = load_project(write(A, folder="-odd"), AGENTS)[1].errors
    assert error.hint == "set name under [project]"


def test_limits_start_from_the_main_configs(write):
    _, loaded = load_project(write(f"[limits]\nkeep_awake = true\n{A}"), AGENTS, Config(limits=Limits(mode="pause")))
    assert loaded.config.harnesses["shop/a"].limits == Limits(mode="pause", keep_awake=True)


MAIN_ONLY = {
    "profile": "[profile.p]",
    "server": '[server]\nharness_d = "d"',
    "daemon": "[daemon]",
    "defaults": "[defaults]",
    "path": '[path.x]\nwatch = "x"',
    "schedule": 'prompt = "go"\nschedule = "@daily"',
    "triggers": 'prompt = "go"\ntriggers = ["path.x"]',
    "operating_hours": 'operating_hours = "09:00-17:00"',
    "closed_on": "closed_on = [2027-01-01]",
}


@pytest.mark.parametrize(("key", "text"), MAIN_ONLY.items(), ids=list(MAIN_ONLY))
def test_what_belongs_in_the_main_config_is_one_error(write, key, text):
    (error,) = load_project(write(A + text), AGENTS)[1].errors
    assert (error.key, error.problem) == (key, "cannot be used in a project file")


def test_the_project_counts_towards_a_names_length(write):
    (error,) = load_project(write(f'[{"a" * 198}]\ncmd = "x"'), AGENTS)[1].errors
    assert "too long for a unit" in error.problem


def test_the_nearest_file_is_found_and_the_main_config_is_no_project(write, tmp_path):
    outer, inner = write(A), write(A, folder="shop/api")
    (inner.parent / "src").mkdir()
    assert find_project_file(inner.parent / "src", tmp_path / "main.toml") == inner
    assert find_project_file(inner.parent / "src", inner) == outer
    with pytest.raises(Refusal, match="there is no project harness.toml"):
        find_project_file(outer.parent, outer)


def test_a_broken_link_is_reported_and_not_passed_over(write, tmp_path):
    link = write(A).parent / "api/harness.toml"
    link.parent.mkdir()
    link.symlink_to("gone")
    assert (
        load_project(find_project_file(link.parent, tmp_path / "main.toml"), AGENTS)[1].errors[0].problem
        == "no such file"
    )
