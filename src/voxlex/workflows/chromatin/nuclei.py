"""From a nucleus's chromatin bags to its row of ratios, its masks and its pictures."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.bag import Bag
from voxlex.core.volume import Volume
from voxlex.descriptors.chromatin import (
    MEASURES,
    Chromatin,
    Form,
    brightest,
    ratios,
    stain_density,
    sums,
    threshold_ratio,
)
from voxlex.features.sources import Source
from voxlex.imaging.painting import paint
from voxlex.io.maps import write_image
from voxlex.report.chromatin import MAIN_RATIOS, example
from voxlex.report.elements import Picture
from voxlex.workflows.describing import Described
from voxlex.workflows.mapping import map_name
from voxlex.workflows.runtime.job import Job

MASK_CHANNELS = ("threshold", *MEASURES)
EXAMPLE_QUANTILES = (1 / 6, 1 / 2, 5 / 6)
SHOWN_CLASSES = 12


def measure_nucleus(
    job: Job, described: Described, index: int, *, sources: Mapping[Form, Source], main: Chromatin
) -> tuple[dict[str, Any], np.ndarray]:
    """A nucleus's row, and its main ratios under each matrix. Its masks are written on the way."""
    sample, density = described.samples[index], _density(described, index, main)
    bags = {form: described.bags[index][source.key] for form, source in sources.items()}
    by_matrix, reason = ratios(bags[main.form])
    row: dict[str, Any] = dict(zip(MAIN_RATIOS, by_matrix[:, main.averaged].mean(axis=1), strict=False))
    reasons: dict[str, str] = {main.form: reason}
    row["threshold_ratio"], reasons["threshold"] = threshold_ratio(density)
    row["patches"] = len(bags[main.form])
    for form, bag in bags.items():
        values, reasons[form] = ratios(bag)
        for measure, variants in zip(MEASURES, values, strict=True):
            if form != main.form:
                row[f"{measure}_{form}"] = variants[main.averaged].mean()
            row[f"{measure}_{form}_unprojected"] = variants[-1]
    row["reason"] = _joined(reasons)

    row["heterochromatin"] = f"masks/{map_name(index, len(described.samples), sample.id)}.ome.tif"
    masks = np.array([brightest(density), *_dense_regions(bags[main.form], main, density)], np.uint8)
    write_image(
        job.folder / row["heterochromatin"],
        masks,
        axes="CZYX",
        spacing=sample.spacing,
        channels=MASK_CHANNELS,
    )
    return row, by_matrix[:, :-1]


def _joined(reasons: Mapping[str, str]) -> str:
    """Each reason once, after the forms that it applies to."""
    forms = {why: [form for form in reasons if reasons[form] == why] for why in reasons.values() if why}
    return "; ".join(f"{', '.join(names)}: {why}" for why, names in forms.items())


def _density(described: Described, index: int, main: Chromatin) -> Volume:
    volume = described.volume(index)
    return stain_density(volume.grey() if described.plan.rgb else volume, dark=main.dark)


def _dense_regions(bag: Bag, main: Chromatin, volume: Volume) -> list[np.ndarray]:
    """For each measure, where the patches' own ratio exceeds that of the whole nucleus."""
    dense, open_ = sums(bag)[..., main.averaged]
    excess = np.nan_to_num(dense - ratios(bag)[0][:, main.averaged] * open_).sum(axis=2)
    return [paint(bag, scores, volume.shape, mask=volume.mask) > 0 for scores in excess.T]


def example_galleries(
    described: Described, nuclei: pd.DataFrame, main: Chromatin
) -> dict[str, list[Picture]]:
    """For each class, nuclei from low to high aggregation."""

    def pictures(index: int) -> list[Picture]:
        density, name = _density(described, index, main), described.samples[index].id
        return example(density, brightest(density), unit=described.plan.unit, caption=name)

    galleries = {}
    ordered = nuclei.sort_values("aggregation_ratio", kind="stable")
    for label, members in islice(ordered.groupby("label"), SHOWN_CLASSES):
        ranks = np.unique((np.array(EXAMPLE_QUANTILES) * len(members)).astype(int))
        galleries[label] = [picture for index in members.index[ranks] for picture in pictures(index)]
    return galleries
