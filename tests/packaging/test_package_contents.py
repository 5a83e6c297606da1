"""What the .deb and the .rpm hold, and what their distributions' checkers make of them."""

import json
import os
import re
import tomllib
from importlib.metadata import distributions

import click
from packages import need_tools, output
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harnessgen.cli.main import harnessgen
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.keys import SECTIONS
from harnessgen.controller.config.load import load_config
from harnessgen.controller.config.schema import json_schema


def test_lintian_has_no_error_or_warning(built):
    need_tools("lintian")
    assert output("lintian", "--fail-on", "error,warning", built.deb) == ""


def test_rpmlint_has_no_error(built, source):
    need_tools("rpmlint")
    report = output("rpmlint", "--rpmlintrc", source / "packaging/rpm/rpmlintrc", built.rpm)
    assert "1 packages and 0 specfiles checked; 0 errors" in report


def test_the_rpm_holds_the_same_files_in_its_own_places(built, usr):
    files = (file for file in usr.rglob("*") if not file.is_dir() and file.suffix != ".pyc")  # other tests run it
    in_deb = {f"/{file.relative_to(usr.parent)}" for file in files}
    listing = output("rpm", "--query", "--package", "--queryformat", "[%{FILEMODES:perms} %{FILENAMES}\n]", built.rpm)
    in_rpm = {line.split(" ", 1)[1] for line in listing.splitlines() if not line.startswith("d")}
    assert in_rpm - in_deb == {"/usr/share/licenses/harnessgen/LICENSE", "/usr/share/zsh/site-functions/_harnessgen"}
    assert in_deb - in_rpm == {
        "/usr/share/apparmor/extra-profiles/harnessgen",
        "/usr/share/doc/harnessgen/changelog.gz",
        "/usr/share/doc/harnessgen/copyright",
        "/usr/share/python3/runtime.d/harnessgen.rtupdate",
        "/usr/share/zsh/vendor-completions/_harnessgen",
    }


def test_the_units_the_polkit_rule_and_the_schema_are_the_projects_own(usr, source):
    def texts(files):
        return {file.name: file.read_text() for file in files}

    assert texts((usr / "lib/systemd/user").iterdir()) == texts((source / "units").glob("[!_]*"))
    assert texts((usr / "share/polkit-1/rules.d").iterdir()) == texts((source / "packaging/polkit").iterdir())
    assert json.loads((usr / "share/harnessgen/harness.schema.json").read_text()) == json_schema(AGENTS)


def test_every_dependency_is_bundled_with_its_licence_or_required_at_its_version(built, usr, source):
    bundled = {canonicalize_name(each.name): each for each in distributions(path=[str(usr / "share/harnessgen")])}
    in_deb = output("dpkg-deb", "--field", built.deb, "Depends").strip().split(", ")
    in_rpm = output("rpm", "--query", "--package", "--requires", built.rpm).splitlines()
    for line in tomllib.loads((source / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(line)
        name = canonicalize_name(wanted.name)
        if name in bundled:
            assert bundled[name].version in wanted.specifier
        elif name == "tzdata":
            assert name in in_deb and name in in_rpm
        else:
            (least,) = wanted.specifier
            assert f"python3-{name} (>= {least.version})" in in_deb
            assert f"python3dist({name}) >= {least.version}" in in_rpm

    notices = canonicalize_name((usr / "share/doc/harnessgen/copyright").read_text())
    assert [name for name in bundled if f"bundled: {name}-" not in notices] == ["harnessgen"]


def test_every_module_imports_and_textual_draws_with_only_what_the_package_brings(usr):
    script = """if True:
        import importlib, pkgutil, harnessgen, textual.app, textual.widgets
        for module in pkgutil.walk_packages(harnessgen.__path__, "harnessgen."):
            importlib.import_module(module.name)

        async def draw(pilot):
            await pilot.app.mount(textual.widgets.Markdown("**drawn**"))
            await pilot.pause()
            pilot.app.exit(pilot.app.export_screenshot())

        print(textual.__file__, textual.app.App().run(headless=True, auto_pilot=draw))
    """
    shown = output("/usr/bin/python3", "-EsBc", script, cwd=usr / "share/harnessgen")
    assert shown.startswith(str(usr)) and ">drawn<" in shown


def test_a_users_own_python_path_cannot_replace_a_library(usr, tmp_path):
    (tmp_path / "click.py").write_text("raise SystemExit('the wrong click')")
    shown = output(usr / "bin/harnessgen", "--help", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert shown.startswith("Usage: harnessgen")


def man(usr, page):
    need_tools("groff-base")
    # Not `man`, which a minimized system replaces with a notice.
    script = 'zcat "$0" | groff -man -Tutf8 -P-cbou -rLL=1000n -ww 2>&1'
    text = output("sh", "-c", script, usr / f"share/man/man{page[-1]}/{page}.gz")
    assert "troff:" not in text
    return text


def commands_under(group, path):
    context = click.Context(group)
    for name in group.list_commands(context):
        if not (command := group.get_command(context, name)).hidden:
            yield f"{path} {name}", command
            if isinstance(command, click.Group):
                yield from commands_under(command, f"{path} {name}")


def test_the_program_page_has_every_command_with_its_options_and_example(usr):
    entries = dict(
        re.findall(r"^ {7}(harnessgen [a-z -]+) \[OPTIONS].*\n((?: {8}.*\n|\n)+)", man(usr, "harnessgen.1"), re.M)
    )
    commands = dict(commands_under(harnessgen, "harnessgen"))
    assert list(entries) == list(commands)
    for path, command in commands.items():
        flags = [
            flag for each in command.params if isinstance(each, click.Option) and not each.hidden for flag in each.opts
        ]
        for text in (command.help.splitlines()[0], *(command.epilog or "").replace("\b", "").splitlines(), *flags):
            assert " ".join(text.split()) in entries[path]


def test_the_config_page_has_every_key_and_an_example_that_loads(usr, tmp_path):
    page = man(usr, "harness.toml.5")
    tables = dict(re.findall(r"^ {3}(\[.*])\n((?: {4}.*\n|\n)+)", page, re.M))
    for section in SECTIONS:
        assert re.findall(r"^ {7}(\w+) = ", tables[section.header], re.M) == list(section.keys)
    assert 'Default: "15m".' in tables["[harness.NAME]"]

    (tmp_path / "harness.toml").write_text(re.search(r"^EXAMPLE\n(.*?)^HOURS", page, re.M | re.S)[1])
    assert list(load_config(tmp_path / "harness.toml", AGENTS).config.harnesses) == ["claude-src"]
