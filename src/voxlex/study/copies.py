"""Groups that hold the same image are one replicate."""

from dataclasses import replace

import numpy as np

from voxlex.core.errors import some_of
from voxlex.core.progress import log
from voxlex.core.sample import Study, numbered


def join_copies(study: Study) -> Study:
    """Join such groups, whose image would otherwise be tested on itself. Blank images are alike too, so they
    must have been skipped by now.
    """
    from scipy.sparse import coo_array, csgraph

    samples, names, groups = study.samples, study.group_names, study.groups
    contents = numbered([f"{sample.stamp} {sample.scene}" for sample in samples])
    holds = coo_array((np.ones(len(samples)), (groups, contents))).tocsr()
    count, joined = csgraph.connected_components(holds @ holds.T, directed=False)
    if count == len(names):
        return study
    firsts = np.unique(joined, return_index=True)[1][joined]
    shared = np.diff(holds.tocsc().indptr) > 1
    files = sorted({samples[index].listed_path for index in np.flatnonzero(shared[contents])})
    note = f"Some files are exact copies, so their groups count as one replicate. [{some_of(files)}]"
    log.warning(note)
    regrouped = (replace(sample, group=names[firsts[groups[index]]]) for index, sample in enumerate(samples))
    return replace(study.revised(regrouped, notes=[note]), regrouping=note)
