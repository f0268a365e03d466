"""The measured maps as tables, and the tests on them."""

from functools import cached_property

import numpy as np
import pandas as pd

from voxlex.core.sample import Study
from voxlex.core.text import ALPHA
from voxlex.explain.blobs import BLOB_FIELDS
from voxlex.explain.examples import typical_samples
from voxlex.explain.haralick import FEATURES
from voxlex.explain.loading import PICTURE_SIDE, load_sample
from voxlex.explain.measuring import measure_maps, patch_reach, strength_of
from voxlex.imaging.pictures import Picture
from voxlex.model.validation import Validation
from voxlex.stats.testing import false_discovery_rate, replicate_test

BLOB_MEASURES = ("blob count", "blob size", "covered share")
DENSITY_POINTS = 64
# Voxel sizes further apart than this make a step of one voxel a different distance.
SAME_SPACING = 1.05


class Regions:
    """The regions of strong evidence in a study whose own test gave `p_value`.

    Attributes
    ----------
    samples, by_class, densities, tests
        The tables region_measures, blobs_by_class, texture_densities and region_tests.
    confirmed
        Whether the study as a whole shows a difference.
    windowed
        How many samples were too large to be measured whole.
    """

    def __init__(self, validation: Validation, p_value: float) -> None:
        described = self._described = validation.described
        self._validation, self.classes, self.plan = validation, validation.classes, described.plan
        self._channels = [""] if self.plan.rgb or len(self.plan.channels) == 1 else list(self.plan.channels)
        self.threshold, self.measured = measure_maps(validation)
        self.confirmed, self.named, measures = p_value <= ALPHA, described.study.named, self._measures()
        self.unit = described.study.unit
        self.samples = pd.concat([described.identities, measures], axis=1)
        self.tests = compare_measures(measures, described.study, p_value=p_value, seed=validation.seed)
        self.by_class, self.densities = self._by_class(), self._densities()
        self.windowed = sum(sample.share < 1 for sample in self.measured)
        self.mixed_spacing = (
            described.spacings.max(axis=0) > SAME_SPACING * described.spacings.min(axis=0)
        ).any()
        self.patch_text = " × ".join(
            str(2 * reach + 1) for reach in list(patch_reach(self.plan))[self.plan.axes]
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "blobs": self._blobs(),
            "blobs_by_class": self.by_class,
            "region_measures": self.samples,
            "region_tests": self.tests,
            "texture_densities": self.densities,
        }

    @cached_property
    def pictures(self) -> list[Picture]:
        """Typical samples, with their blobs outlined."""

        def picture(index: int) -> Picture:
            loaded, caption = load_sample(self._described, index), self._described.samples[index].label
            blobs = strength_of(self._validation, index, loaded) > self.threshold
            return loaded.picture(regions=blobs, size=PICTURE_SIDE, caption=caption)

        return list(self._described.map(picture, typical_samples(self._validation)))

    def _measures(self) -> pd.DataFrame:
        """One row a sample and one column a measure. Without a blob, a sample has no size and no texture."""
        names = [
            f"{name} ({channel})" if channel else name for channel in self._channels for name in FEATURES
        ]
        rows = []
        for index, sample in enumerate(self.measured):
            textures = sample.textures.mean(axis=0).ravel() if len(sample.textures) else [np.nan] * len(names)
            rows.append([*self._blob_measures(index, sample.blobs), *textures])
        return pd.DataFrame(rows, columns=[*BLOB_MEASURES, *names], dtype=float)

    def _blob_measures(self, index: int, blobs: np.ndarray) -> list[float]:
        """The values of `BLOB_MEASURES`. A window's count is scaled up to the whole sample."""
        voxels, share = self._described.stats[index].voxels, self.measured[index].share
        # Weighted by size, since a few specks at the threshold would halve a plain mean.
        typical = np.average(blobs[:, 0], weights=blobs[:, 0]) if len(blobs) else np.nan
        size = typical * self._described.sizes[index] / voxels
        return [len(blobs) / share, size, blobs[:, 0].sum() / (voxels * share)] if share else [np.nan] * 3

    def _by_class(self) -> pd.DataFrame:
        rows = [
            (index, self.classes[toward], *self._blob_measures(index, blobs))
            for index, sample in enumerate(self.measured)
            for toward, blobs in sorted(sample.class_blobs.items())
        ]
        table = pd.DataFrame(rows, columns=["sample", "evidence_for", *BLOB_MEASURES]).set_index("sample")
        return self._described.identities.join(table, how="inner")

    def _blobs(self) -> pd.DataFrame:
        """One row a blob: those that are tested, and those of each class."""
        sets = []
        for index, sample in enumerate(self.measured):
            sets.append((index, "either sign", "", sample.blobs))
            sets += [
                (index, "one class", self.classes[at], own) for at, own in sorted(sample.class_blobs.items())
            ]
        *about, blobs = zip(*sets, strict=True)
        owners, kinds, towards = (np.array(column, object).repeat(list(map(len, blobs))) for column in about)
        fields = pd.DataFrame(np.concatenate(blobs).astype(np.float32), columns=BLOB_FIELDS).astype(
            {"voxels": int}
        )
        voxel = self._described.spacings.prod(axis=1)[owners.astype(int)]
        fields.insert(1, "size", (fields["voxels"] * voxel).astype(np.float32))
        table = self._described.identities.iloc[owners].reset_index(drop=True)
        return pd.concat([table.assign(region=kinds, evidence_for=towards), fields], axis=1)

    def _densities(self) -> pd.DataFrame:
        """Each class's density of each feature over all its patches, by a Gaussian kernel on a grid."""
        from scipy.ndimage import gaussian_filter1d

        patches = np.concatenate([sample.textures for sample in self.measured])
        labels = self._validation.labels.repeat([len(sample.textures) for sample in self.measured])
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
                key = self._channels[channel], list(FEATURES)[feature], self.classes[label]
                rows += [(*key, *point) for point in zip(edges[:-1] + step / 2, density, strict=True)]
        table = pd.DataFrame(rows, columns=["channel", "feature", "label", "value", "density"])
        return table.astype({"value": np.float32, "density": np.float32})


def compare_measures(measures: pd.DataFrame, study: Study, *, p_value: float, seed: int) -> pd.DataFrame:
    """One row a measure: its test on replicates, with the false discovery rate held over all rows."""
    # Enough for one measure alone to pass the correction with room to spare.
    permutations = max(2000, 100 * measures.shape[1]) - 1 if study.named else 1
    rows = []
    for measure, values in measures.items():
        test = replicate_test(
            values.to_numpy(), study.labels, study.groups, seed=seed, permutations=permutations
        )
        feature, _, channel = measure.partition(" (")
        first, second = test.contrast
        rows.append(
            {
                "measure": measure,
                "feature": feature,
                "channel": channel[:-1],
                "first": study.classes[first],
                "second": study.classes[second],
                "first_mean": test.means[first],
                "second_mean": test.means[second],
                "effect_size": test.effect_size,
                "p_value": test.p_value if study.named else np.nan,
                "smallest_p": test.smallest_p if study.named else np.nan,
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
