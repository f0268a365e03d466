"""A study's classes, groups and folds, and whether they can be evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.options import InputOptions
from voxlex.core.progress import log
from voxlex.core.sample import Study
from voxlex.stats.folds import assign_folds, check_design
from voxlex.study.opening import survey_study
from voxlex.workflows.describing import Described, plan_study
from voxlex.workflows.runtime.job import PathLike

_COPIES = "Some files are exact copies, so their groups count as one replicate."


@dataclass(frozen=True, eq=False)
class Design:
    """Each sample's class, group and fold, as integers from 0."""

    classes: tuple[str, ...]
    group_names: tuple[str, ...]
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold, the indices of its training and held-out samples."""
        held = [self.folds == fold for fold in range(self.folds.max() + 1)]
        return [(np.flatnonzero(~chosen), np.flatnonzero(chosen)) for chosen in held]


def numbered(names: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct names in order, and each entry's place among them."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return tuple(places), np.array([places[name] for name in names])


def check_study(study: Study) -> None:
    """Raise `VoxlexError` if the classes and groups cannot be evaluated."""
    try:
        check_design(
            [str(sample.label) for sample in study.samples], [sample.group for sample in study.samples]
        )
    except VoxlexError as error:
        causes = [note for note in study.notes if note.startswith(_COPIES)]
        causes += [f"That is after skipping {some_of(study.skipped)}."] * bool(study.skipped)
        raise VoxlexError(*error.problems, *causes) from None


def open_to_classify(input: PathLike, options: InputOptions) -> Study:
    """Open a labelled study, or list at once all that is wrong with its files, their match and its design."""
    study, problems = survey_study(input, options, labelled=True, headers_only=False)
    caveat = "Among the files that could be read: " if problems else ""
    found = list(problems)
    for check in (check_study, partial(plan_study, options=options)) if study.samples or not problems else ():
        try:
            check(study)
        except VoxlexError as error:
            found += [caveat + problem for problem in error.problems]
    if found:
        raise VoxlexError(*found)
    return study


def join_copies(described: Described) -> Described:
    """Make one replicate of groups that hold the same image, which would otherwise be tested on itself.

    This waits until the images are described, since blank ones are alike too, and are skipped by then.
    """
    samples = described.samples
    names, groups = numbered([sample.group for sample in samples])
    _, contents = numbered([f"{sample.stamp} {sample.scene}" for sample in samples])
    holds = coo_array((np.ones(len(samples)), (groups, contents))).tocsr()
    count, joined = connected_components(holds @ holds.T, directed=False)
    if count == len(names):
        return described
    firsts = np.unique(joined, return_index=True)[1][joined]
    shared = np.diff(holds.tocsc().indptr) > 1
    files = sorted({samples[index].listed_path for index in np.flatnonzero(shared[contents])})
    note = f"{_COPIES} [{some_of(files)}]"
    log.warning(note)
    regrouped = (replace(sample, group=names[firsts[groups[index]]]) for index, sample in enumerate(samples))
    study = replace(described.study, samples=tuple(regrouped), notes=(*described.study.notes, note))
    return replace(described, study=study)


def make_design(study: Study, *, folds: int, seed: int) -> Design:
    check_study(study)
    classes, labels = numbered([str(sample.label) for sample in study.samples])
    group_names, groups = numbered([sample.group for sample in study.samples])
    return Design(classes, group_names, labels, groups, assign_folds(labels, groups, folds=folds, seed=seed))
