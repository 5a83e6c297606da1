import pytest

PLAIN = '[harness.a]\ncmd = "make"\n'
CONFINED = f'{PLAIN}confine = true\nworkdir = "~/app"\n'


@pytest.fixture(autouse=True)
def home(tmp_path):
    (tmp_path / "home/app").mkdir(parents=True)
    (tmp_path / "link").symlink_to("home")
    return tmp_path / "home"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f"{PLAIN}confine = true", "confine"),
        *((f'{PLAIN}confine = true\nworkdir = "{each}"', "workdir") for each in ("~", "/", "link", "~/app/..", ".")),
        *((f'{CONFINED}confine_write = ["{each}"]', "confine_write") for each in ("~", "~/", "/", "link")),
        (f'{PLAIN}confine_read = ["~/app"]', "confine_read"),
        (f"{CONFINED}confine_read = [1]", "confine_read"),
        (f'{PLAIN}confine = "yes please"', "confine"),
    ],
)
def test_what_would_not_confine_it_is_an_error(load, text, key):
    assert [error.key for error in load(text).errors] == [key]


def test_a_repository_of_dotfiles_is_not_cloned_for_it(load, home):
    (home / ".git").mkdir()
    assert [error.key for error in load(f"{CONFINED}worktree = true").errors] == ["worktree"]
    assert load(CONFINED).errors == []


def test_the_lists_may_stay_while_it_is_turned_off(load):
    loaded = load(f'{PLAIN}confine = false\nconfine_write = ["~"]')
    assert loaded.errors + loaded.warnings == []


def test_a_missing_path_is_a_warning(load, home):
    loaded = load(f'{CONFINED}confine_read = ["~/app", "~/typo"]')
    assert [each.problem for each in loaded.errors + loaded.warnings] == [f"{home}/typo does not exist"]
