"""One function for each syntax that a unit file has for text."""

from ..base.text import one_line


def prose(text: object) -> str:
    """The rest of a line, as in Description= or SourcePath=."""
    # A backslash at the end would join the next line to this one.
    return one_line(str(text)).replace("%", "%%").rstrip("\\ ")


def word(text: object) -> str:
    """One word of Environment=, or of a command line that starts with `:` and so expands no variable."""
    data = str(text).encode(errors="surrogateescape")
    escaped = "".join(chr(byte) if 0x20 <= byte < 0x7F and byte not in b'"\\' else f"\\x{byte:02x}" for byte in data)
    return f'"{escaped.replace("%", "%%")}"'


def listed_path(text: str) -> str:
    """One word of ReadWritePaths=, which knows no escape for a character that cannot be printed."""
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))


def script(text: str) -> str:
    """A shell script as one word of a command line that starts with `:`, line for line and less its comments."""
    lines = (line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#"))
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") for line in lines)
    return '"\\\n' + "".join(f"{line}\\n\\\n" for line in escaped) + '"'
