"""What a channel's name says about it."""

import re
from collections.abc import Sequence

_DNA_STAIN = re.compile(r"dapi|hoechst|dna|h2b|draq|nucle[iu]|nuclear", re.IGNORECASE)
_TRANSMITTED = re.compile(r"bright.?field|phase|transmi|t-?pmt|^(bf|dic|tl|trans)$", re.IGNORECASE)


def is_transmitted(name: str) -> bool:
    """Whether a channel is named like transmitted light, in which brighter does not mean more."""
    return bool(_TRANSMITTED.search(name))


def dna_channel(names: Sequence[str]) -> int | None:
    """The place of the first channel that is named like a DNA stain."""
    return next((place for place, name in enumerate(names) if _DNA_STAIN.search(name)), None)
