"""The command group. A command's module is imported only when it is run, which keeps `list` quick."""

import errno
from importlib import import_module
from typing import Any

import click

from ..controller.base.errors import Refusal
from .completion import with_completion
from .groups import Group
from .output import complain, json_option, wants_json

# Each command's module under harnessgen.cli.
_COMMANDS_IN = {
    "adding": "add",
    "asks": "ask asks answer",
    "attach": "attach",
    "brake": "brake",
    "control": "start stop restart hold use-profile",
    "doctor": "doctor",
    "editing": "edit",
    "firings": "triggers trigger runs",
    "hours": "hours",
    "inspection": "describe why profiles",
    "listing": "list",
    "logs": "logs events capture",
    "morning": "status report",
    "offline": "check render schema",
    "overnight": "overnight",
    "permissions": "allow deny",
    "phone": "phone",
    "projects": "up down ps",
    "removing": "remove rename",
    "review": "review accept reject retry",
    "sending": "send",
    "setup": "install uninstall reload tick",
    "shell": "shell",
    "tasks": "tasks done",
    "top.command": "top",
    "usage": "usage",
}
MODULES = {name: module for module, names in _COMMANDS_IN.items() for name in names.split()}
# --help gives each of these a line, and each group of the others.
LEADING = {
    "In the evening": "add send doctor phone",
    "In the morning": "status review accept reject retry",
    "At any time": "start stop attach",
}
OTHERS = {
    "Config": "edit rename remove check reload hours profiles",
    "Tasks": "tasks report asks answer allow deny",
    "Look": "top list describe why logs events capture usage",
    "Steer": "restart hold brake overnight use-profile shell",
    "Jobs": "trigger triggers runs",
    "Projects": "up down ps",
    "For agents": "ask done",
    "Set up": "install uninstall tick render schema",
}
# What other programs call them.
_ALSO_KNOWN_AS = {"help": "--help", "ls": "list", "rm": "remove", "delete": "remove", "mv": "rename", "config": "edit"}
_HOSTS, _WORDS = "harnessgen.hosts", "harnessgen.words"


class Commands(Group):
    also_known_as = _ALSO_KNOWN_AS

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, ctx.meta[_WORDS], _ = self.make_parser(ctx).parse_args(list(args))  # the command, and all after it
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in (*LEADING.values(), *OTHERS.values()) for name in names.split()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        found = vars(import_module(f".{MODULES[cmd_name]}", __package__)).values()
        return with_completion(
            next(each for each in found if isinstance(each, click.Command) and each.name == cmd_name)
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in LEADING.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names.split()))
            with formatter.section(title):
                formatter.write_dl([(each.name or "", each.get_short_help_str(80)) for each in commands])
        with formatter.section("More"):
            formatter.write_dl([(title, ", ".join(names.split())) for title, names in OTHERS.items()])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            if hosts := ctx.meta.get(_HOSTS):
                from .remote import run

                return run(hosts, ["--json", *ctx.meta[_WORDS]] if wants_json() else ctx.meta[_WORDS])
            return super().invoke(ctx)
        except Refusal as refusal:
            complain(str(refusal))
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when the reader has gone
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        raise click.exceptions.Exit(1)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`harnessgen COMMAND --help` tells more of one, with an example.",
)
@click.version_option(package_name="harnessgen")
@click.option(
    "--host",
    "-H",
    multiple=True,
    metavar="HOST",
    expose_value=False,
    callback=lambda context, _, hosts: context.meta.update({_HOSTS: hosts}),
    help="Run the command there, over ssh. Several are merged; . is this machine.",
)
@json_option
def harnessgen() -> None:
    """Run coding agents as systemd user units, only inside their operating hours or under a lease."""
