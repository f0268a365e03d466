"""A set of real images in memory, as a descriptor meets them."""

from benchmarks.timing import DATA
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region
from voxlex.settings import Settings
from voxlex.study.opening import open_study
from voxlex.study.planning import make_plan, spacing_of


def read_volumes(name):
    """The volumes, their samples and the plan."""
    study = open_study(DATA / "data" / name / "samples.csv", Settings(), labelled=True)
    study, plan = make_plan(study)
    samples = study.samples
    return [read_volume(open_region(sample), spacing_of(sample, plan)) for sample in samples], samples, plan
