"""The measured maps as tables, and the tests on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxlex.core.significance import ALPHA
from voxlex.explain.blobs import BLOB_FIELDS
from voxlex.explain.haralick import FEATURES
from voxlex.report.run.regions import Regions
from voxlex.stats.testing import false_discovery_rate, replicate_test
from voxlex.workflows.describing import Described
from voxlex.workflows.design import Design
from voxlex.workflows.insights.looks import identities
from voxlex.workflows.insights.measuring import PATCHES_A_SAMPLE, Measured, measure_maps, patch_reach
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation

BLOB_MEASURES = ("blob count", "blob size", "covered share")
DENSITY_POINTS = 64
# Voxel sizes further apart than this make a step of one voxel a different distance.
SAME_SPACING = 1.05


def study_regions(job: Job, validation: Validation, p_value: float) -> Regions:
    """Measure the maps, test the measures, and write the tables. `p_value` is that of the whole study."""
    described, design, plan = validation.described, validation.design, validation.described.plan
    threshold, measured = measure_maps(job, validation)
    channels = [""] if plan.rgb or len(plan.channels) == 1 else list(plan.channels)
    measures = sample_measures(described, measured, channels)
    tests = compare_measures(measures, design, p_value=p_value, seed=validation.recipe.seed)
    spacings = np.array([described.spacing(index) for index in range(len(measured))])[:, plan.axes]
    regions = Regions(
        classes=design.classes,
        plan=plan,
        threshold=threshold,
        patch=tuple(2 * reach + 1 for reach in patch_reach(plan)),
        patches=PATCHES_A_SAMPLE,
        samples=pd.concat([identities(described), measures], axis=1),
        by_class=_by_class(described, measured, design.classes),
        densities=_densities(measured, design, channels),
        tests=tests,
        thumbnails=[sample.thumbnail for sample in measured],
        confirmed=p_value <= ALPHA,
        windowed=sum(sample.share < 1 for sample in measured),
        mixed_spacing=bool((spacings.max(axis=0) > SAME_SPACING * spacings.min(axis=0)).any()),
    )
    job.write_table("tables/blobs.csv", _blobs(described, measured, design.classes))
    job.write_table("tables/blobs_by_class.csv", regions.by_class)
    job.write_table("tables/region_measures.csv", regions.samples)
    job.write_table("tables/region_tests.csv", regions.tests)
    job.write_table("tables/texture_densities.csv", regions.densities)
    return regions


def sample_measures(
    described: Described, measured: Sequence[Measured], channels: Sequence[str]
) -> pd.DataFrame:
    """One row a sample and one column a measure. Without a blob, a sample has no size and no texture."""
    names = [f"{feature} ({channel})" if channel else feature for channel in channels for feature in FEATURES]
    rows = []
    for index, sample in enumerate(measured):
        textures = (
            sample.textures.mean(axis=0).ravel() if len(sample.textures) else np.full(len(names), np.nan)
        )
        rows.append([*_blob_measures(described, index, sample.blobs, sample.share), *textures])
    return pd.DataFrame(rows, columns=[*BLOB_MEASURES, *names], dtype=float)


def compare_measures(measures: pd.DataFrame, design: Design, *, p_value: float, seed: int) -> pd.DataFrame:
    """One row a measure: its test on replicates, with the false discovery rate held over all rows."""
    # Enough for one measure alone to pass the correction with room to spare.
    permutations = max(2000, 100 * measures.shape[1]) - 1
    rows = []
    for measure, values in measures.items():
        test = replicate_test(
            values.to_numpy(), design.labels, design.groups, seed=seed, permutations=permutations
        )
        feature, _, channel = measure.partition(" (")
        first, second = test.contrast
        rows.append(
            {
                "measure": measure,
                "feature": feature,
                "channel": channel[:-1],
                "first": design.classes[first],
                "second": design.classes[second],
                "first_mean": test.means[first],
                "second_mean": test.means[second],
                "effect_size": test.effect_size,
                "p_value": test.p_value,
                "smallest_p": test.smallest_p,
            }
        )
    tests = pd.DataFrame(rows)
    tests["q_value"] = false_discovery_rate(tests["p_value"].to_numpy())
    found = (tests["q_value"] <= ALPHA) & (p_value <= ALPHA)
    # With few replicates, the best that a measure can do is to rank first.
    hinted = (tests["p_value"] <= np.maximum(ALPHA, tests["smallest_p"])) & (tests["p_value"] < 1)
    tests["status"] = np.select(
        [found, hinted, tests["p_value"].isna()], ["finding", "exploratory", "not tested"], "unclear"
    )
    return tests


def _blob_measures(described: Described, index: int, blobs: np.ndarray, share: float) -> list[float]:
    """The values of `BLOB_MEASURES`. A window's count is scaled up to the whole sample."""
    voxels = described.surveys[index].voxels
    # Weighted by size, since a few specks at the threshold would halve a plain mean.
    typical = np.average(blobs[:, 0], weights=blobs[:, 0]) if len(blobs) else np.nan
    size = typical * described.sizes[index] / voxels
    return [len(blobs) / share, size, blobs[:, 0].sum() / (voxels * share)] if share else [np.nan] * 3


def _by_class(described: Described, measured: Sequence[Measured], classes: Sequence[str]) -> pd.DataFrame:
    rows = [
        (index, classes[toward], *_blob_measures(described, index, blobs, sample.share))
        for index, sample in enumerate(measured)
        for toward, blobs in sorted(sample.class_blobs.items())
    ]
    table = pd.DataFrame(rows, columns=["sample", "evidence_for", *BLOB_MEASURES]).set_index("sample")
    return identities(described).join(table, how="inner")


def _blobs(described: Described, measured: Sequence[Measured], classes: Sequence[str]) -> pd.DataFrame:
    """One row a blob: those that are tested, and those of each class."""
    sets = [
        (index, *kind)
        for index, sample in enumerate(measured)
        for kind in [
            ("either sign", "", sample.blobs),
            *(("one class", classes[toward], blobs) for toward, blobs in sorted(sample.class_blobs.items())),
        ]
    ]
    indices, kinds, towards, blobs = zip(*sets, strict=True)
    counts = [len(rows) for rows in blobs]
    owners = np.repeat(indices, counts)
    table = identities(described).iloc[owners].reset_index(drop=True)
    table["region"], table["evidence_for"] = (
        np.array(texts, object).repeat(counts) for texts in (kinds, towards)
    )
    fields = pd.DataFrame(np.concatenate(blobs).astype(np.float32), columns=BLOB_FIELDS).astype(
        {"voxels": int}
    )
    voxel = described.sizes / [survey.voxels for survey in described.surveys]
    fields.insert(1, "size", (fields["voxels"] * voxel[owners]).astype(np.float32))
    return pd.concat([table, fields], axis=1)


def _densities(measured: Sequence[Measured], design: Design, channels: Sequence[str]) -> pd.DataFrame:
    """Each class's density of each feature over all its patches, by a Gaussian kernel on a grid."""
    from scipy.ndimage import gaussian_filter1d

    patches = np.concatenate([sample.textures for sample in measured])
    labels = design.labels.repeat([len(sample.textures) for sample in measured])
    rows = []
    for (channel, feature), _ in np.ndenumerate(patches[0]) if len(patches) else ():
        values = patches[:, channel, feature].astype(float)
        low, high = np.percentile(values, [0.5, 99.5])
        margin = 0.1 * (high - low) or 0.5
        edges = np.linspace(low - margin, high + margin, DENSITY_POINTS + 1)
        step = edges[1] - edges[0]
        for label in np.unique(labels):
            own = values[labels == label]
            width = max(1, own.std() * len(own) ** -0.2 / step)  # Scott's rule.
            density = gaussian_filter1d(
                np.histogram(own, edges)[0] / (len(own) * step), width, mode="constant"
            )
            key = channels[channel], list(FEATURES)[feature], design.classes[label]
            rows += [(*key, *point) for point in zip(edges[:-1] + step / 2, density, strict=True)]
    table = pd.DataFrame(rows, columns=["channel", "feature", "label", "value", "density"])
    return table.astype({"value": np.float32, "density": np.float32})
