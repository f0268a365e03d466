"""What earlier versions stored, brought up to today's format."""

import copy
from collections.abc import Mapping
from typing import Any

from voxlex.core.errors import VoxlexError
from voxlex.core.version import FORMAT


def migrate_recipe(document: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe, from its own file or a model's. One that names no format is taken to be of today's."""
    recipe, format = copy.deepcopy(dict(document)), document.get("format", FORMAT)
    if isinstance(format, int) and format > FORMAT:
        raise VoxlexError(f"The recipe has format {format}, from a newer voxlex. Upgrade voxlex.")
    if format == 1 and isinstance(recipe.get("blocks"), list):
        for block in recipe["blocks"]:
            if isinstance(block, dict) and (given := block.get("descriptor")):
                block["descriptor"] = _descriptor_of_format_1(
                    given if isinstance(given, dict) else {"name": given}
                )
    if format == 1 and isinstance(extras := recipe.get("extras"), dict) and extras.get("segment"):
        segmenting = recipe.setdefault("segmenting", {})
        if isinstance(segmenting, dict):
            segmenting.setdefault("region", "nucleus")
    return recipe


def _descriptor_of_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """There were no versions yet, and the default descriptor always saw what lies outside a mask."""
    return {"version": 1} | ({"surroundings": True} if settings.get("name") == "jets" else {}) | settings
