"""Scanned text as a terminal or a page may show it."""


def visible(text: str) -> str:
    """Spell out whatever a terminal would act on or a reader could not see, line breaks included."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
