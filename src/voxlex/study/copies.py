"""Groups that hold the same image are one replicate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxlex.core.errors import some_of
from voxlex.core.progress import log
from voxlex.core.sample import Study, numbered


def join_copies(study: Study, digests: Sequence[int]) -> Study:
    """Join such groups, whose image would otherwise be tested on itself. Copies share a file's content or
    the digest of their pixels. Blank images are alike too, so they must have been skipped by now.
    """
    from scipy.sparse import coo_array, csgraph

    samples, names, groups = study.samples, study.group_names, study.groups
    by_file = [f"{sample.stamp} {sample.scene}" for sample in samples]
    contents = numbered(
        [*by_file, *(str(digest or file) for digest, file in zip(digests, by_file, strict=True))]
    )
    holds = coo_array((np.ones(len(contents)), (np.tile(groups, 2), contents))).tocsr()
    count, joined = csgraph.connected_components(holds @ holds.T, directed=False)
    if count == len(names):
        return study
    firsts = np.unique(joined, return_index=True)[1][joined]
    shared = np.diff(holds.tocsc().indptr) > 1
    files = sorted({samples[index % len(samples)].listed_path for index in np.flatnonzero(shared[contents])})
    note = f"Some images are exact copies, so their groups count as one replicate. [{some_of(files)}]"
    log.warning(note)
    regrouped = (replace(sample, group=names[firsts[groups[index]]]) for index, sample in enumerate(samples))
    return replace(study.revised(regrouped, notes=[note]), regrouping=note)
