"""The statistics of a cross-validation, beside a model of size and brightness on the same folds."""

import numpy as np

from voxlex.classifiers import CLASSIFIERS
from voxlex.core.sample import Sample
from voxlex.model.evidence import probabilities
from voxlex.stats.assessment import Assessment, assess
from voxlex.workflows.describing import Described
from voxlex.workflows.design import Design
from voxlex.workflows.validation import Validation


def shortcut_features(described: Described) -> np.ndarray:
    """Size, then each channel's mean and SD of intensity, on scales that tame their long tails."""
    intensities = np.array([[*survey.mean, *survey.sd] for survey in described.surveys])
    typical = np.abs(intensities).max(axis=1, keepdims=True).min()
    return np.column_stack([np.log(described.sizes), np.arcsinh(intensities / max(1e-2 * typical, 1e-30))])


def score_features(features: np.ndarray, design: Design, seed: int) -> np.ndarray:
    """Out-of-fold probabilities of a logistic regression on a few standardised features."""
    logistic = CLASSIFIERS.create("logistic")
    scores = np.empty((len(features), len(design.classes)))
    for training, held in design.splits():
        mean, sd = features[training].mean(axis=0), features[training].std(axis=0)
        standard = np.divide(features - mean, sd, out=np.zeros_like(features), where=sd > 1e-9)
        state = logistic.fit(
            standard[training], design.labels[training], groups=design.groups[training], seed=seed
        )
        scores[held] = logistic.scores(state, standard[held])
    return probabilities(scores)


def assess_validation(validation: Validation) -> Assessment:
    """Scores, intervals, the test and the verdict, beside the model of size and brightness."""
    design, described, seed = validation.design, validation.described, validation.recipe.seed
    assert validation.vectors is not None
    return assess(
        design.classes,
        design.labels,
        design.groups,
        folds=design.folds,
        probabilities=validation.probabilities,
        shortcut_probabilities=score_features(shortcut_features(described), design, seed),
        vectors=validation.vectors,
        metadata=[{**_acquisition(sample), **sample.metadata} for sample in described.samples],
        seed=seed,
    )


def _acquisition(sample: Sample) -> dict[str, str]:
    """What the files themselves say of how they were made. It can go with the label, as a column can."""
    return {
        "voxel size": " ".join(f"{size or 0:.2g}" for size in sample.spacing),
        "pixel type": sample.stored_as.rpartition(" ")[2],
        "having a mask": str(sample.mask is not None),
    }
