"""The statistics of a cross-validation, beside a model of size and brightness on the same folds."""

from collections.abc import Callable, Sequence

import numpy as np

from voxlex.classifiers import CLASSIFIERS
from voxlex.core.sample import Sample, Study
from voxlex.features.describing import Described
from voxlex.model.evidence import probabilities
from voxlex.model.validation import Validation
from voxlex.stats.assessment import Assessment, assess
from voxlex.study.listing.records import column_key


def shortcut_features(described: Described) -> np.ndarray:
    """Size, then each channel's mean and SD of intensity, on scales that tame their long tails."""
    intensities = np.array([[*each.mean, *each.sd] for each in described.stats])
    typical = np.abs(intensities).max(axis=1, keepdims=True).min()
    return np.column_stack([np.log(described.sizes), np.arcsinh(intensities / max(1e-2 * typical, 1e-30))])


def score_features(
    offered: np.ndarray, validation: Validation, choose: Callable[[np.ndarray], list[int]] | None = None
) -> np.ndarray:
    """Out-of-fold probabilities of a logistic regression on a few standardised features.

    `choose` picks their columns in each fold, given which samples it trains on.
    """
    logistic, study = CLASSIFIERS.create("logistic"), validation.described.study
    scores = np.empty(validation.scores.shape)
    for fold in range(len(validation.models)):
        seen = validation.folds != fold
        features = offered[:, choose(seen) or [0]] if choose else offered
        mean, sd = features[seen].mean(axis=0), features[seen].std(axis=0)
        standard = np.divide(features - mean, sd, out=np.zeros_like(features), where=sd > 1e-9)
        state = logistic.fit(
            standard[seen], study.labels[seen], groups=study.groups[seen], seed=validation.seed
        )
        scores[~seen] = logistic.scores(state, standard[~seen])
    return probabilities(scores)


def assess_validation(validation: Validation, measures: Sequence[np.ndarray] = ()) -> Assessment:
    """Scores, intervals and the test, beside the model of size and brightness."""
    study = validation.described.study
    columns = _possible_confounders(study)
    return assess(
        study.classes,
        study.labels,
        study.groups,
        folds=validation.folds,
        probabilities=validation.probabilities,
        shortcut_probabilities=score_features(shortcut_features(validation.described), validation),
        vectors=validation.vectors,
        measures=measures,
        metadata=[
            _acquisition(sample) | {name: sample.metadata.get(name, "") for name in columns}
            for sample in study.samples
        ],
        named=study.named,
        seed=validation.seed,
    )


def _possible_confounders(study: Study) -> list[str]:
    """The user's columns, but for those that make the groups or only repeat a part of the label."""
    names = dict.fromkeys(name for sample in study.samples for name in sample.metadata)
    grouping = {
        column_key(name) for name in study.group_columns if name == "well" or len(study.group_columns) == 1
    }

    def repeats_label(name: str) -> bool:
        pairs = {(sample.metadata.get(name, ""), sample.label or "") for sample in study.samples}
        return all(len(cell) > 1 and cell.casefold() in label.casefold() for cell, label in pairs)

    return [name for name in names if column_key(name) not in grouping and not repeats_label(name)]


def _acquisition(sample: Sample) -> dict[str, str]:
    """What the files themselves say of how they were made. It can go with the label, as a column can."""
    return {
        "voxel size": " ".join(f"{size or 0:.2g}" for size in sample.spacing),
        "pixel type": sample.pixel_type,
        "having a mask": str(sample.masked),
    }
