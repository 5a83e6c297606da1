"""A group of commands that names the one nearest to a misspelt one, which older releases of click do not."""

from collections.abc import Mapping

import click

from ..controller.base.names import nearest


class Group(click.Group):
    also_known_as: Mapping[str, str] = {}

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        typed, names = args[0], self.list_commands(ctx)
        if typed not in names and not typed.startswith("-") and not ctx.resilient_parsing:
            meant = self.also_known_as.get(typed) or nearest(typed, names)
            ctx.fail(f"No such command {typed[:300]!r}." + (f" Did you mean {meant!r}?" if meant else ""))
        return super().resolve_command(ctx, args)
