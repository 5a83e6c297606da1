"""What a clone is told of its owner's git config: all that decides how they commit, and nothing that is a secret."""

import re
from collections.abc import Iterable

from .program import Git

Setting = tuple[str, str]

# Of the owner's own repository or machine; or a credential; or signing, which is done as its commits are fetched.
_LEFT_OUT = re.compile(
    r"core\.(repositoryformatversion|bare|worktree|fsmonitor|sparse.*|splitindex|logallrefupdates|sshcommand|askpass)"
    r"|(extensions|include|includeif|branch|credential|maintenance|sendemail|github|imap|safe)\..*|index\.sparse"
    r"|lfs\.storage|(commit|tag|push)\.gpgsign|.*\.(extraheader|cookiefile|sslkey|proxy)|.*(token|password|secret)[^.]*"
    r"|.*://[^/]*@.*"
)
_LOGIN_IN_A_URL = re.compile(r"(?<=://)[^/@]*:[^/@]*@|(?<=http://)[^/@]*@|(?<=https://)[^/@]*@")
UNSIGNED = [("commit.gpgsign", "false"), ("tag.gpgsign", "false")]


def like(git: Git) -> list[Setting]:
    """What makes a new repository one of the same kind."""
    own = [("core.repositoryformatversion", "1"), ("core.bare", "false"), ("core.logallrefupdates", "true")]
    return [*own, ("extensions.objectformat", git.run("rev-parse", "--show-object-format"))]


def of_owner(git: Git) -> list[Setting]:
    """With what their `includeIf` adds, which would not match the clone's folder."""
    words = git.run("config", "--list", "--show-scope", "-z").split("\0")
    entries = (
        entry for scope, entry in zip(words[::2], words[1::2], strict=False) if scope not in ("system", "command")
    )
    settings = ((key, value if has_value else "true") for key, has_value, value in (e.partition("\n") for e in entries))
    return [(key, _LOGIN_IN_A_URL.sub("", value)) for key, value in settings if not _LEFT_OUT.fullmatch(key)]


def as_text(settings: Iterable[Setting]) -> str:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        header = f"{section} {_quoted('.'.join(middle))}" if middle else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
