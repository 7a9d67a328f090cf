"""Small helpers that put numbers, names and durations into words."""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listed(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def shortened(text: str, most: int) -> str:
    """Returns the text on one line, less its middle if it is long. No word is cut, as that could disguise a secret."""
    text = " ".join(text.split())
    if len(text) <= most:
        return text
    return f"{text[: most // 2 + 1].rpartition(' ')[0]} ... {text[-most // 2 - 1 :].partition(' ')[2]}".strip()


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 120:
        return f"{minutes}m{rest}s" if rest else f"{minutes}m"
    return f"{minutes // 60}h" if minutes < 48 * 60 else f"{minutes // 1440}d"
