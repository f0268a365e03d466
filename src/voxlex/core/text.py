"""How numbers, p-values and names are written, and the level at which a difference is called."""

import math
import unicodedata

ALPHA = 0.05
NAME_REPLICATES = (
    "To test the difference, say which images come from the same animal, dish or experiment: add a 'group' "
    "column to the sheet, or name a column with --group. If each file really is a replicate, give "
    "--group path."
)
_UNDECODED = {0xDC00 + byte: byte for byte in range(128, 256)}


def format_p(p_value: float) -> str:
    """Two significant figures, or more where rounding would hide on which side of `ALPHA` it lies."""
    if math.isnan(p_value):
        return "–"
    return f"{p_value:.4f}" if ALPHA < p_value < ALPHA + 0.001 else f"{p_value:.2g}"


def p_text(value: float, name: str = "p") -> str:
    """Such as "p = 0.012"."""
    return f"{name} < 0.0001" if value < 1e-4 else f"{name} = {format_p(value)}"


def number(value: float) -> str:
    """Three significant digits, in plain notation where that is short."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else f"{value}".replace("inf", "∞")
    text = f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    return text.replace("-", "−")


def shorten(text: str, length: int = 28) -> str:
    """A name cut in the middle to fit an axis or a legend."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def printable(text: str) -> str:
    """Text that can be written anywhere. Bytes of a file name that are not UTF-8 are shown as Latin-1."""
    return text.translate(_UNDECODED)


def folded(text: str) -> str:
    """Equal for texts that differ only in Unicode form, such as the two ways to write é, or µ and μ."""
    return unicodedata.normalize("NFKC", text)


def listed(items: list[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
