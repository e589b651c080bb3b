"""Finds installed fonts for users' text, such as Chinese column names."""

from pathlib import Path

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def add_fallback_fonts(figure: Figure) -> bool:
    """Adds installed fonts to texts that the default font lacks. Returns whether they suffice."""

    def list_missing(characters: set[str], font_path: str) -> set[str]:
        font = font_manager.get_font(font_path)
        return {c for c in characters if c.isprintable() and not font.get_char_index(ord(c))}

    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    characters = {character for text in texts for character in text.get_text()}
    missing = list_missing(characters, font_manager.findfont(font_manager.FontProperties()))
    families = []
    for entry in font_manager.fontManager.ttflist:
        # The Last Resort font has a placeholder for every character.
        is_usable = (
            entry.style == "normal" and entry.weight == 400 and "Last Resort" not in entry.name
        )
        if missing and is_usable and Path(entry.fname).exists():
            remaining = list_missing(missing, entry.fname)
            families += [entry.name] * (remaining != missing)
            missing = remaining
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return not missing
