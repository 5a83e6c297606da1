"""What a clone is told of its owner's git config: all that decides how they commit, and nothing that is a secret."""

import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from ..base.files import remove
from .program import Git

Setting = tuple[str, str]

# Of the owner's own repository or machine; or a credential; or signing, which is done as its commits are fetched.
_LEFT_OUT = re.compile(
    r"core\.(repositoryformatversion|bare|worktree|fsmonitor|splitindex|logallrefupdates|sshcommand|askpass)"
    r"|(extensions|include|includeif|branch|credential|maintenance|sendemail|github|imap)\..*|index\.sparse"
    r"|lfs\.storage|(commit|tag|push)\.gpgsign|.*\.(extraheader|cookiefile|sslkey|proxy)|.*://[^/]*@.*"
    r"|.*(token|passw|secret|api-?key|oauth)[^.]*"
)
_LOGIN_IN_A_URL = re.compile(r"(?<=://)[^/@]*:[^/@]*@|(?<=http://)[^/@]*@|(?<=https://)[^/@]*@")
NAME_A_FILE = ("core.excludesfile", "core.attributesfile", "commit.template")
UNSIGNED = [("commit.gpgsign", "false"), ("tag.gpgsign", "false")]


def like(git: Git) -> list[Setting]:
    """What makes a new repository one of the same kind."""
    own = [("core.repositoryformatversion", "1"), ("core.bare", "false"), ("core.logallrefupdates", "true")]
    return [*own, ("extensions.objectformat", git.run("rev-parse", "--show-object-format"))]


def of_owner(git: Git, scopes: Collection[str] = ("global", "local", "worktree")) -> list[Setting]:
    """With what their `includeIf` adds, which would not match the clone's folder."""
    words = git.run("config", "--list", "--show-scope", "-z").split("\0")
    entries = (entry for scope, entry in zip(words[::2], words[1::2], strict=False) if scope in scopes)
    settings = ((key, value if has_value else "true") for key, has_value, value in (e.partition("\n") for e in entries))
    return [(key, _LOGIN_IN_A_URL.sub("", value)) for key, value in settings if not _LEFT_OUT.fullmatch(key)]


def copy(source: Path, target: Path) -> bool:
    """Of a file of settings or a folder of hooks, if there is one. Links are followed."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name.endswith(".sample") or not Path(folder, name).exists()]

    remove(target)
    if source.is_dir():
        shutil.copytree(source, target, ignore=left_out)
    elif source.is_file():
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(source, target)
    return target.exists()


def as_text(settings: Iterable[Setting]) -> str:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        header = f"{section} {_quoted('.'.join(middle))}" if middle else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
