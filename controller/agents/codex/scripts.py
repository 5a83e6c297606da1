"""What a script runs. Codex's default model calls every tool from JavaScript, through the one tool `exec`."""

import re

_TOOL = re.compile(r"\btools\.(\w+)\s*\(")
_COMMAND = re.compile(r"""(?s)\bcmd["']?\s*:\s*(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|`((?:[^`\\]|\\.)*+)`)""")
_PATCHED = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n\\]+)")
_ESCAPE = re.compile(r"(?s)\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def tools_in(script: str) -> set[str]:
    return set(_TOOL.findall(script))


def only_polls(script: str) -> bool:
    """Whether all it does is to wait for, or type into, a command that was left running."""
    return tools_in(script) == {"write_stdin"}


def gist_of(script: str) -> str:
    """Its commands and the files that it patches. The script itself where those are not written out in it."""
    if only_polls(script):
        return ""
    commands = [_ESCAPE.sub(_unescaped, "".join(literal)) for literal in _COMMAND.findall(script)]
    files = _PATCHED.findall(script) if "apply_patch" in tools_in(script) else []
    return "; ".join([*([f"apply_patch {' '.join(files)}"] if files else []), *commands]) or script


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
