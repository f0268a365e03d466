"""The tables of a screen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.errors import some_of
from voxlex.core.significance import ALPHA
from voxlex.core.wells import well_name, well_position
from voxlex.stats.screening import Profiles, most_permutations, unit_rows
from voxlex.stats.testing import false_discovery_rate
from voxlex.workflows.describing import Described
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.screen.design import ScreenDesign

HIT, NO_HIT, TOO_FEW, UNTESTED = "hit", "no hit", "too few replicates", "untested"
MOST_COMPARED = 2000


def ranking(
    job: Job, described: Described, design: ScreenDesign, *, profiles: Profiles, seed: int
) -> pd.DataFrame:
    """One row a condition, the most distant first."""
    layout = design.layout
    conditions = [label for label in range(len(design.classes)) if label != layout.control]
    most = most_permutations(len(conditions))
    brightness = np.array([np.mean(survey.mean) for survey in described.surveys])
    # Ratios of brightness mean nothing in images with negative values.
    plain = np.column_stack([described.sizes, np.where(brightness > 0, brightness, np.nan)])
    log_ratios = layout.normalise(np.log(plain))

    def row(label: int) -> dict[str, Any]:
        members, test = profiles.members(label), profiles.test(label, most_permutations=most, seed=seed)
        size_ratio, brightness_ratio = np.exp(log_ratios[members].mean(axis=0))
        return {
            "label": design.classes[label],
            "distance": profiles.squared_distance(label),
            "p_value": test.p_value if test else np.nan,
            "mean_average_precision": profiles.mean_average_precision(label),
            "n_groups": len(members),
            "n_samples": int(layout.samples[members].sum()),
            "size_ratio": size_ratio,
            "brightness_ratio": brightness_ratio,
            "tested": test is not None,
            "smallest_p": test.smallest_p if test else np.nan,
            "permutations": test.arrangements if test else 0,
        }

    table = pd.DataFrame(job.workers.map(row, conditions, "Testing"))
    table = table.sort_values("distance", ascending=False, kind="stable", ignore_index=True)
    table["distance"] = np.sqrt(table["distance"].clip(lower=0))
    table.insert(3, "q_value", false_discovery_rate(table["p_value"].to_numpy()))
    cases = [~table["tested"], table["q_value"] <= ALPHA, table["smallest_p"] > ALPHA]
    table.insert(4, "status", np.select(cases, [UNTESTED, HIT, TOO_FEW], NO_HIT))
    return table


def caveats(ranking: pd.DataFrame) -> list[str]:
    """What the numbers of replicates do not allow."""
    notes = []
    if untested := ranking["label"][~ranking["tested"]].tolist():
        notes.append(
            f"Ranked but untested: {some_of(untested, most=10)}. A test needs at least two groups of the "
            "condition, and two of the control in the same batches."
        )
    needed = ALPHA / max(1, ranking["tested"].sum())
    if weak := ranking["label"][(ranking["smallest_p"] > needed) & (ranking["status"] != HIT)].tolist():
        notes.append(
            f"A condition that alone has an effect needs p ≤ {needed:.2g} to be a hit. The replicates of "
            f"{some_of(weak, most=5)} are too few to reach that, whatever the images show. More control "
            "wells help every condition."
        )
    return notes


def replicates(design: ScreenDesign, profiles: Profiles) -> pd.DataFrame:
    """One row a replicate, with its plate and well where it lies in just one."""
    samples = design.samples
    about = pd.DataFrame(
        {
            "group": [sample.group for sample in samples],
            "label": [sample.label for sample in samples],
            "batch": design.batches,
            "plate": design.plates,
            "well": [well_name(well) if well_position(well) else "" for well in design.wells],
        }
    ).groupby(design.layout.replicate_of_sample)
    table = about.first().where(about.nunique() == 1, "")
    return table.assign(n_samples=design.layout.samples, distance=profiles.replicate_distances())


def pooled(replicates: pd.DataFrame, profiles: Profiles, features: Sequence[str]) -> pd.DataFrame:
    """The replicates' normalised vectors, as pycytominer and copairs expect them."""
    vectors = pd.DataFrame(profiles.vectors.astype(np.float32), columns=features)
    return pd.concat([replicates.add_prefix("Metadata_"), vectors], axis=1)


def similarity(design: ScreenDesign, profiles: Profiles, ranking: pd.DataFrame) -> pd.DataFrame:
    """The cosine between the conditions' shifts from the control, in the order of the ranking."""
    names = ranking["label"][:MOST_COMPARED].tolist()
    shifts = [profiles.vectors[profiles.members(design.classes.index(name))].mean(axis=0) for name in names]
    directions = unit_rows(np.stack(shifts))
    return pd.DataFrame((directions @ directions.T).clip(-1, 1).round(6), index=names, columns=names)
