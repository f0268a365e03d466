"""Metadata columns, such as batch, day or microscope, that go with the label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from voxlex.stats.design import Design

CONFOUNDED = 0.75
MOST_LEVELS = 12
# Such a column says what was done to the cells, not how they were imaged.
_TREATMENT = re.compile(
    r"(^|[^a-z])(compound|drug|treat|perturb|pert(?![a-z])|condition|dos(e|age)|conc|units?$|genotype|strain|gene|target"
    r"|sirna|shrna|sgrna|guide|construct|plasmid|mutant|moa|mechanism|smiles|inchi|vehicle|control|class|label"
    r"|phenotype|diagnosis|disease|cell.?(line|type)|stage|age$|time.?point|hours?$|frame)"
)


@dataclass(frozen=True)
class Confounder:
    """A column that tells two classes apart without the images.

    Attributes
    ----------
    classes
        The two classes that it separates best.
    balanced_accuracy
        How well it does so, judging each group by the others.
    """

    column: str
    classes: tuple[int, int]
    balanced_accuracy: float


def find_confounders(
    metadata: Sequence[Mapping[str, str]], labels: np.ndarray, groups: np.ndarray
) -> tuple[Confounder, ...]:
    """The columns of the samples' metadata that are confounded with the label, the worst first.

    Each group is judged by the others, so a column that only names the sample or its group is not reported.
    Nor is one that describes the treatment, going by its name.
    """
    design = Design(labels, groups)
    found = []
    for column in sorted({column for row in metadata for column in row}):
        if _TREATMENT.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", column).lower()):
            continue
        levels = _levels([row.get(column, "") for row in metadata], len(design.classes))
        accuracy = _pairwise_accuracy(design, levels)
        first, second = np.unravel_index(accuracy.argmax(), accuracy.shape)
        if accuracy[first, second] >= CONFOUNDED:
            found.append(Confounder(column, (int(first), int(second)), float(accuracy[first, second])))
    return tuple(sorted(found, key=lambda confounder: -confounder.balanced_accuracy))


def _levels(cells: list[str], classes: int) -> np.ndarray:
    """A column as integers. A column of many different numbers is cut at its quantiles."""
    texts, levels = np.unique(cells, return_inverse=True)
    if len(texts) <= MOST_LEVELS:
        return levels
    try:
        numbers = np.array([float(text or "nan") for text in texts])[levels]
    except ValueError:
        return levels
    known = np.isfinite(numbers)
    if not known.any():
        return levels
    edges = np.quantile(numbers[known], np.linspace(0, 1, 2 * classes + 1)[1:-1])
    return np.where(known, 1 + np.searchsorted(edges, numbers), 0)


def _pairwise_accuracy(design: Design, levels: np.ndarray) -> np.ndarray:
    """(classes, classes) balanced accuracy of choosing the class in which other groups show a level more."""
    units, classes = design.unit_of_sample, len(design.classes)
    labels, groups, shares = design.labels[units], design.groups[units], 1 / design.sizes[units]

    def total_by(keys: np.ndarray) -> np.ndarray:
        """(samples, classes): how many groups' worth of each class share the sample's key."""
        _, index = np.unique(keys, return_inverse=True)
        totals = np.zeros((index.max() + 1, classes))
        np.add.at(totals, (index, labels), shares)
        return totals[index]

    elsewhere = total_by(levels) - total_by(groups * (levels.max() + 1) + levels)
    frequency = (elsewhere / (design.replicates - total_by(groups))).round(9)
    wins = (1 + np.sign(frequency[np.arange(len(labels)), labels, None] - frequency)) / 2
    recall = np.zeros((classes, classes))
    np.add.at(recall, labels, wins * (shares / design.replicates[labels])[:, None])
    return ((recall + recall.T) / 2).round(9)
