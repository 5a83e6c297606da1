"""The user's own text, made fit for a one-line message."""

_LONGEST_QUOTE = 80


def printable(text: str) -> str:
    """Escape whatever could break the line, drive a terminal or hide from the reader."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, limit: int = _LONGEST_QUOTE) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."


def quoted(text: str) -> str:
    return f'"{printable(shortened(text))}"'
