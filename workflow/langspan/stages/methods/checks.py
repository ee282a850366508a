"""Refuses arms that do not fit their model: before any job is queued, or else when the model arrives."""

from collections.abc import Mapping, Sequence
from typing import Any

from langspan.config import Study
from langspan.errors import InputError

Extent = tuple[str, int, int | None]  # what edits, its highest block, and its width if it has one already


def arm_extents(study: Study, model: str) -> list[Extent]:
    """What the user's arms ask of one model. A file of edits that cannot be read is an error."""
    extents: list[Extent] = []
    if not (methods := study.methods):
        return extents
    for name, arm in methods.arms.items():
        key = f"methods.arms.{name}"
        if arm.model == model and arm.vector and not isinstance(arm.blocks, str):
            extents.append((f"{key}.blocks", max(arm.blocks), None))
        for code in methods.languages if arm.model == model and arm.edits else ():
            try:
                edits = arm.file_edits(code)
            except InputError as error:
                raise InputError(f"{key}.edits, for {code}: {error}") from None
            if not edits:
                raise InputError(f"{key}.edits: {arm.edits_path(code)} holds no edit.")
            extents += [(f"{key}.edits: {arm.edits_path(code)}", k, edit.width) for k, edit in edits.items()]
    return extents


def check_extents(extents: Sequence[Extent], sizes: Mapping[str, Any]) -> None:
    """Refuse an arm that needs other blocks or another width than `sizes` has as `layers` and `width`."""
    for what, block, width in extents:
        if block >= sizes["layers"]:
            raise InputError(
                f"{what} names block {block}, but the model has blocks 0 to {sizes['layers'] - 1}."
            )
        if width not in (None, sizes["width"]):
            raise InputError(f"{what} has width {width}, but the model has width {sizes['width']}.")
