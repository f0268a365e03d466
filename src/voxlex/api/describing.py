"""Describing arrays in memory, in one piece and without the cache."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from voxlex.core.bag import Bag
from voxlex.core.errors import UnusableSample, VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample, Study
from voxlex.core.volume import Volume
from voxlex.descriptors import DESCRIPTORS
from voxlex.descriptors.base import Descriptor
from voxlex.features.sources import Source
from voxlex.io.pixels import intensity_range, pixel_stats, read_volume
from voxlex.io.regions import open_region
from voxlex.settings import Settings
from voxlex.study.arrays import Images, array_study
from voxlex.study.planning import make_plan, spacing_of


def describe(
    array: Any,
    mask: Any = None,
    *,
    method: str = "jets",
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    **settings: Any,
) -> Bag:
    """Describe one image.

    Scales follow this image's own voxel and object size. To describe several on common scales, use
    `BagOfWords`.

    Parameters
    ----------
    array
        An array or an `Image`.
    mask
        Non-zero inside, of the image's spatial shape.
    method
        A descriptor's name, such as "jets", "sift-hog" or "srp".
    axes
        The array's axes, such as "CZYX", or "YXS" for a colour picture. Without them it is YX or ZYX.
    spacing
        Voxel size (z, y, x) or (y, x) in µm. Without it, the image's own; failing that, isotropic.
    **settings
        The descriptor's settings, as in a recipe file.

    Examples
    --------
    >>> bag = describe(np.random.default_rng(0).random((32, 32)))
    >>> bag.centres.shape == (len(bag), 3)
    True
    """
    descriptor = DESCRIPTORS.create(method, settings)
    descriptor.check()
    study, plan = plan_arrays(study_of([(array, mask)], axes, spacing), [descriptor])
    if len(plan.channels) > 1 and not (plan.rgb or descriptor.joint):
        raise VoxlexError(
            f"'{method}' describes one channel, and the image has {len(plan.channels)}. Give one."
        )
    return Source(descriptor).describe(volume_of(study.samples[0], plan), plan)


def study_of(images: Images, axes: str | None, spacing: Sequence[float] | None) -> Study:
    return array_study(images, Settings.of("run", {"axes": axes}), spacing=spacing)


def plan_arrays(study: Study, descriptors: Sequence[Descriptor]) -> tuple[Study, Plan]:
    """The plan has the images' range of intensities, if a descriptor needs that."""
    study, plan = make_plan(study)
    for descriptor in descriptors:
        descriptor.check_plan(plan)
    if any(descriptor.needs_intensity_range for descriptor in descriptors):
        stats = [pixel_stats(volume_of(sample, plan)) for sample in study.samples]
        plan = replace(plan, intensity_range=intensity_range(stats))
    return study, plan


def volume_of(sample: Sample, plan: Plan) -> Volume:
    try:
        return read_volume(open_region(sample), spacing_of(sample, plan))
    except UnusableSample as error:
        raise UnusableSample(f"In {sample.id}, {error}. Leave it out.") from None
