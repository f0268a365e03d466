"""From a nucleus's chromatin bags to its row of ratios, its masks and its pictures."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voxlex.assays.chromatin.findings import MAIN_RATIOS
from voxlex.core.bag import Bag
from voxlex.core.volume import Volume
from voxlex.descriptors.chromatin import (
    MEASURES,
    Chromatin,
    brightest,
    ratios,
    stain_density,
    sums,
    threshold_ratio,
)
from voxlex.explain.examples import EXAMPLES_A_CLASS, choose_examples
from voxlex.explain.loading import load_sample
from voxlex.features.describing import Described
from voxlex.features.sources import Source
from voxlex.imaging.painting import paint
from voxlex.imaging.pictures import Picture, still
from voxlex.io.regions import pack_mask

MASK_CHANNELS = ("threshold", *MEASURES)
SHOWN_CLASSES = 12


class Nucleus(NamedTuple):
    """Its row of the table, its main ratios under each matrix, and its packed masks, by `MASK_CHANNELS`."""

    row: dict[str, Any]
    by_matrix: np.ndarray
    masks: bytes


def measure_nucleus(
    described: Described, sources: Mapping[str, Source], main: Chromatin, index: int
) -> Nucleus:
    density = _density(described, index, main)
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

    masks = np.array([brightest(density), *_dense_regions(bags[main.form], main, density)])
    return Nucleus(row, by_matrix[:, :-1], pack_mask(masks))


def _joined(reasons: Mapping[str, str]) -> str:
    """Each reason once, after the forms that it applies to."""
    forms = {why: [form for form in reasons if reasons[form] == why] for why in reasons.values() if why}
    return "; ".join(f"{', '.join(names)}: {why}" for why, names in forms.items())


def _density(described: Described, index: int, main: Chromatin) -> Volume:
    volume = load_sample(described, index).volume
    return stain_density(volume.grey() if described.plan.rgb else volume, dark=main.dark)


def _dense_regions(bag: Bag, main: Chromatin, volume: Volume) -> list[np.ndarray]:
    """For each measure, where the patches' own ratio exceeds that of the whole nucleus."""
    dense, open_ = sums(bag)[..., main.averaged]
    excess = np.nan_to_num(dense - ratios(bag)[0][:, main.averaged] * open_).sum(axis=2)
    return [paint(bag, scores, volume.shape, mask=volume.mask) > 0 for scores in excess.T]


def example_galleries(
    described: Described, nuclei: pd.DataFrame, main: Chromatin
) -> dict[str, list[Picture]]:
    """For each class, nuclei from low to high aggregation: the widest plane, plain and under its mask."""

    def pictures(index: int) -> list[Picture]:
        density, unit = _density(described, index, main), described.plan.unit
        plane = [density.inside.sum(axis=(1, 2)).argmax()]
        widest = Volume(density.data[:, plane], density.inside[plane], density.spacing)
        marked = still(widest, unit=unit, evidence=brightest(density)[plane].astype(np.float32))
        return [still(widest, unit=unit, caption=described.samples[index].id), marked]

    chosen = choose_examples(
        -nuclei["aggregation_ratio"].to_numpy(), described.study.labels, EXAMPLES_A_CLASS
    )
    shown = list(chosen.values())[:SHOWN_CLASSES]
    return {nuclei["label"][indices[0]]: list(chain(*described.map(pictures, indices))) for indices in shown}
