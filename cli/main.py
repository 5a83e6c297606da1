"""The command group. A command's module is imported only when it is run, which keeps `list` quick."""

import errno
from importlib import import_module
from typing import Any

import click

from ..controller.base.errors import Refusal
from .completion import with_completion
from .output import complain, json_option, wants_json

# The sections of --help, and each command's module under harnessgen.cli.
SECTIONS = {
    "See": {
        "morning": "status",
        "listing": "list",
        "inspection": "describe why profiles",
        "doctor": "doctor",
        "logs": "logs events capture",
        "hours": "hours",
        "usage": "usage",
        "firings": "triggers",
        "top.command": "top",
    },
    "Give work": {"sending": "send", "tasks": "tasks done"},
    "Review": {"review": "review accept reject retry"},
    "Steer": {
        "control": "start stop restart hold use-profile",
        "attach": "attach",
        "shell": "shell",
        "permissions": "allow deny",
        "firings": "trigger runs",
        "projects": "up down ps",
    },
    "Overnight": {"overnight": "overnight", "brake": "brake", "asks": "ask asks answer", "morning": "report"},
    "Set up": {
        "adding": "add",
        "phone": "phone",
        "setup": "install uninstall reload tick",
        "offline": "check render schema",
    },
}
_HOSTS, _WORDS = "harnessgen.hosts", "harnessgen.words"
MODULES = {name: module for part in SECTIONS.values() for module, names in part.items() for name in names.split()}


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, ctx.meta[_WORDS], _ = self.make_parser(ctx).parse_args(list(args))  # the command, and all after it
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        found = vars(import_module(f".{MODULES[cmd_name]}", __package__)).values()
        return with_completion(
            next(each for each in found if isinstance(each, click.Command) and each.name == cmd_name)
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            nearest = "".join(f" Did you mean {name!r}?" for name in get_close_matches(args[0][:50], MODULES, n=1))
            ctx.fail(f"No such command {args[0]!r}.{nearest}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, part in SECTIONS.items():
            commands = [self.get_command(ctx, name) for names in part.values() for name in names.split()]
            with formatter.section(title):
                formatter.write_dl([(each.name or "", each.get_short_help_str(80)) for each in commands if each])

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
    epilog="Example: harnessgen start claude-src --for 2h",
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
