"""The time course of a run's scores."""

from collections.abc import Sequence

import pandas as pd


def time_course(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame | None:
    """Mean scores by group, label and frame: the file's frame, or a sheet's column of that name."""
    if "frame" not in predictions:
        return None
    timed = predictions.assign(frame=pd.to_numeric(predictions["frame"], errors="coerce")).dropna(
        subset="frame"
    )
    if not (timed.groupby("group")["frame"].nunique() > 1).any():
        return None
    # With more classes, each sample's decision is about its own predicted class, so a mean says nothing.
    scores = ["decision"] * (len(classes) == 2) + [f"p_{name}" for name in classes]
    frames = timed.groupby(["group", "label", "frame"])
    return frames[scores].mean().assign(samples=frames.size()).reset_index()
