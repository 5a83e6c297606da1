"""All that the review screen reads from the machine, and does to it. Every method may run git."""

import asyncio
from collections.abc import Sequence

from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.commands import verdicts
from ..controller.commands.operating import operator
from ..controller.facts.gathering import Gatherer
from ..controller.model.facts import Facts
from ..controller.views import reviewing
from ..controller.views.reviewing import Overview, Reviewed


class Source:
    def __init__(self, paths: Paths, name: str | None) -> None:
        self._paths, self._name = paths, name
        self.done: list[str] = []  # what each verdict said

    def look(self) -> Overview:
        return reviewing.overview(self._paths, self._facts(), self._name)

    def diff_of(self, shown: Reviewed) -> str:
        try:
            return reviewing.diff_of(shown)
        except (Refusal, OSError) as error:
            return f"Its diff cannot be read: {error}"

    def accept(self, shown: Sequence[Reviewed]) -> list[str]:
        return self._noted(verdicts.accept(self._paths, self._facts(*shown), [each.task.id for each in shown]))

    def reject(self, shown: Reviewed) -> list[str]:
        return self._noted(verdicts.reject(self._paths, self._facts(shown), [shown.task.id]))

    def retry(self, shown: Reviewed, note: str) -> list[str]:
        async def retry() -> list[str]:
            async with operator(self._paths, lambda _: None) as acting:
                return [
                    *await verdicts.retry(acting, await acting.facts(), shown.task.id, note),
                    *acting.problems.values(),
                ]

        self._facts(shown)
        return self._noted(asyncio.run(retry()))

    def _facts(self, *shown: Reviewed) -> Facts:
        """The screen may have been up for long, and a verdict is only on what it showed."""
        gathered = Gatherer(self._paths).read_files()
        if gathered.unreadable:
            raise gathered.unreadable
        now = [reviewing.find(self._paths, gathered.facts, each.task.id) for each in shown]
        for was, found in zip(shown, reviewing.of(self._paths, gathered.facts, now), strict=True):
            if _what_is_ruled_on(found) != _what_is_ruled_on(was):
                problem = f"task {was.task.id} has changed since it was shown, so nothing was done"
                raise Refusal(problem, hint="look at it again")
        return gathered.facts

    def _noted(self, said: list[str]) -> list[str]:
        self.done += said
        return said


def _what_is_ruled_on(reviewed: Reviewed) -> object:
    return reviewed.task.retries, reviewed.verdict, [each.identity or each.id for each in reviewed.commits]
