"""Fixing what a study shares, from its headers and without labels."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.image import Spacing
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample, Skipped, Study

# Beyond this, the coarser images hold too little of what the finer ones show.
MAX_VOXEL_RATIO = 16
# Where few files lie beyond the first ratio from the usual voxel size, they do not set the plan. Beyond the
# second, they cannot be compared with the rest.
ODD_RATIO, UNUSABLE_RATIO = 1.25, 3
FEW_FILES = 0.1


def make_plan(study: Study, *, chosen_channels: bool = False) -> tuple[Study, Plan]:
    """The study with its channels in the plan's order and notes on what was assumed, and the plan.

    With `chosen_channels` the user has said which channels correspond, so their names may differ.
    """
    names = next((sample.channel_names for sample in study.samples if all(sample.channel_names)), ())
    samples = [
        _with_channels(sample, names) if len(sample.channels) == len(names) else sample
        for sample in study.samples
    ]
    problems = [
        _disagreement(
            samples, _kind_of_channels, "Pick the same channels of each with --channels, or set --axes."
        ),
        _disagreement(samples, _kind_of_grid, "Analyse them apart, or set --axes if a file was misread."),
        _disagreement(samples, _kind_of_calibration, "Calibrate the files, or give --spacing Z Y X for all."),
    ]
    named = [sample for sample in samples if all(sample.channel_names)]
    if len(names) > 1 and not chosen_channels and not problems[0]:
        problems.append(
            _disagreement(
                named, _names_of_channels, "If they do correspond, pick them by number with --channels."
            )
        )
    if any(problems):
        raise VoxlexError(*filter(None, problems))

    first = samples[0]
    if not names or any(sample.channel_names != names for sample in named):
        names = tuple(str(number + 1) for number in range(len(first.channels)))
    plan = Plan(channels=names, rgb=first.rgb, volumetric=_is_volume(first), calibrated=_is_calibrated(first))
    study, coarse = _set_odd_files_aside(study.revised(samples), plan)
    samples = list(study.samples)
    spacings = np.array([spacing_of(sample, plan) for sample in samples])
    grid = spacings[~coarse].max(axis=0)
    extents = np.array([sample.shape for sample in samples]) * spacings
    z, y, x = (float(f"{size:.4g}") for size in grid)
    depth, height, width = (
        round(_to_half_octave(max(1, size))) for size in np.median(extents, axis=0) / grid
    )
    plan = replace(
        plan,
        spacing=(z, y, x),
        object_size=_to_half_octave(np.median(_diameters(samples, spacings, plan))),
        shape=(depth, height, width),
        masked=any(sample.masked for sample in samples),
        nucleus_masks=any(sample.has_nucleus for sample in samples),
    )
    if far := _far_from_grid(samples, plan):
        raise VoxlexError(
            f"The voxels of {far} are over {MAX_VOXEL_RATIO} times finer than the study's coarsest "
            f"({_in_words(plan.spacing)} µm). Check the files' calibration, or give --spacing."
        )
    return study.revised(samples, notes=_grid_notes(samples, spacings[~coarse], plan)), plan


def follow_plan(study: Study, plan: Plan, *, chosen_channels: bool = False) -> Study:
    """A new study with its channels in a model's order, and notes. Raises if it does not suit the model."""
    samples = [
        sample if chosen_channels else _with_channels(sample, plan.channels) for sample in study.samples
    ]
    numbered = plan.channels == tuple(str(number + 1) for number in range(len(plan.channels)))
    wanted = _channels_in_words(len(plan.channels), plan.rgb) + (
        "" if numbered else f" ({', '.join(plan.channels)})"
    )

    def other_channels(sample: Sample) -> bool:
        renamed = all(sample.channel_names) and sample.channel_names != plan.channels
        return len(sample.channels) != len(plan.channels) or (
            renamed and not numbered and not chosen_channels
        )

    problems = []
    if odd := [sample for sample in samples if other_channels(sample)]:
        problems.append(
            f"The model takes {wanted}, but found {_kind_of_channels(odd[0])} "
            f"{_names_of_channels(odd[0])} in {_files(odd)}. "
            "Pick the matching channels, in the model's order, with --channels."
        )
    if odd := [sample for sample in samples if _is_volume(sample) != plan.volumetric]:
        problems.append(
            f"The model was trained on {'3D' if plan.volumetric else '2D'} images, but found "
            f"{_kind_of_grid(odd[0])} in {_files(odd)}. Set --axes if they were misread."
        )
    if plan.calibrated and (odd := [sample for sample in samples if not _is_calibrated(sample)]):
        problems.append(
            f"The model works in µm, but the voxel size is unknown in {_files(odd)}. "
            "Give it with --spacing Z Y X."
        )
    elif far := _far_from_grid(samples, plan):
        problems.append(
            f"The voxel size of {far} differs over {MAX_VOXEL_RATIO}-fold from the model's "
            f"({_in_words(plan.spacing)} µm). Check the files' calibration, or give --spacing."
        )
    if problems:
        raise VoxlexError(*problems)

    notes = []
    if not plan.calibrated and any(map(_is_calibrated, samples)):
        notes.append(
            "The model's images had no voxel size, so these are taken to have the same magnification."
        )
    if any(sample.masked != plan.masked for sample in samples):
        notes.append(
            f"The model was trained {'with' if plan.masked else 'without'} masks, and some of these images "
            "differ in that. Their scores are not comparable with the training run's."
        )
    return study.revised(samples, notes=notes)


def spacing_of(sample: Sample, plan: Plan) -> Spacing:
    """A sample's voxel size in the plan's unit. An unknown z step is taken to equal x."""
    z, y, x = sample.spacing
    lateral = x or y
    if not plan.calibrated or lateral is None:
        return plan.spacing
    return (z if z and plan.volumetric else lateral), y or lateral, lateral


def _set_odd_files_aside(study: Study, plan: Plan) -> tuple[Study, np.ndarray]:
    """The study without the few files whose voxel size is far off, and which others are a little coarse."""
    samples = study.samples
    spacings = np.array([spacing_of(sample, plan) for sample in samples])
    files = np.unique([sample.listed_path for sample in samples], return_index=True)[1]
    usual, diameters = np.median(spacings[files], axis=0), _diameters(samples, spacings, plan)
    coarser, finer = (spacings / usual).max(axis=1), (usual / spacings).max(axis=1)
    # Finer voxels do no harm, unless they are an error that makes the cell tiny.
    shrunk = (finer > UNUSABLE_RATIO) & (diameters < np.median(diameters) / math.sqrt(UNUSABLE_RATIO))
    odd, unusable = shrunk | (coarser > ODD_RATIO), shrunk | (coarser > UNUSABLE_RATIO)
    if len(files) < 5 or not 0 < odd[files].sum() <= max(1, FEW_FILES * len(files)):
        return study, np.zeros(len(samples), bool)
    sizes = f"voxel size is {{}} µm, where the study's is {_in_words(usual[plan.axes].tolist())} µm".format
    skipped = [
        Skipped(
            samples[at].id,
            f"its {sizes(_in_words(spacings[at, plan.axes].tolist()))}; correct it, or give --spacing",
        )
        for at in np.flatnonzero(unusable)
    ]
    note = (
        f"The voxel size of {_files([samples[at] for at in np.flatnonzero(odd)])} is unlike the others', and "
        "does not set the study's scales. "
        f"{'Where it is over threefold off, the file was left out. ' * bool(skipped)}Check the calibration."
    )
    kept = (sample for sample, lost in zip(samples, unusable, strict=True) if not lost)
    return study.revised(kept, skipped=skipped, notes=[note]), odd[~unusable]


def _with_channels(sample: Sample, names: tuple[str, ...]) -> Sample:
    """Pick and order a sample's channels by name, if it has each name once."""
    if not names or any(sample.channel_names.count(name) != 1 for name in names):
        return sample
    order = [sample.channels[sample.channel_names.index(name)] for name in names]
    return replace(sample, channels=tuple(order), channel_names=names)


def _is_volume(sample: Sample) -> bool:
    return sample.shape[0] > 1


def _is_calibrated(sample: Sample) -> bool:
    return any(sample.spacing[1:])


def _channels_in_words(count: int, rgb: bool) -> str:
    return "colour" if rgb else f"{count} channel{'s' * (count > 1)}"


def _kind_of_channels(sample: Sample) -> str:
    return _channels_in_words(len(sample.channels), sample.rgb)


def _names_of_channels(sample: Sample) -> str:
    return f"named {', '.join(sample.channel_names)}" if all(sample.channel_names) else "without names"


def _kind_of_grid(sample: Sample) -> str:
    return "3D stacks" if _is_volume(sample) else "2D images"


def _kind_of_calibration(sample: Sample) -> str:
    if not _is_calibrated(sample):
        return "no voxel size"
    return "no z step" if _is_volume(sample) and not sample.spacing[0] else "a known voxel size"


def _disagreement(samples: Sequence[Sample], kind: Callable[[Sample], Hashable], fix: str) -> str:
    kinds = defaultdict(list)
    for sample in samples:
        kinds[kind(sample)].append(sample)
    if len(kinds) < 2:
        return ""
    found = some_of([f"{name} in {_files(members)}" for name, members in kinds.items()], separator="; ")
    return f"The images do not match: {found}. {fix}"


def _files(samples: Sequence[Sample]) -> str:
    return some_of(list(dict.fromkeys(sample.listed_path for sample in samples)))


def _far_from_grid(samples: Sequence[Sample], plan: Plan) -> str:
    ratios = np.divide([spacing_of(sample, plan) for sample in samples], plan.spacing)
    far = np.abs(np.log(ratios)).max(axis=1) > math.log(MAX_VOXEL_RATIO)
    return _files([sample for sample, is_far in zip(samples, far, strict=True) if is_far])


def _diameters(samples: Sequence[Sample], spacings: np.ndarray, plan: Plan) -> np.ndarray:
    voxels = np.array([sample.voxels for sample in samples], float)
    sizes = voxels * spacings[:, plan.axes].prod(axis=1)
    return np.cbrt(6 / np.pi * sizes) if plan.volumetric else np.sqrt(4 / np.pi * sizes)


def _to_half_octave(size: float) -> float:
    return 2 ** (round(2 * math.log2(size)) / 2)


def _in_words(spacing: Sequence[float]) -> str:
    return " × ".join(f"{size:.3g}" for size in spacing)


def _grid_notes(samples: Sequence[Sample], spacings: np.ndarray, plan: Plan) -> list[str]:
    if not plan.calibrated:
        cubic = ", and voxels are taken to be cubes" * plan.volumetric
        return [f"The files give no voxel size, so sizes are in pixels{cubic}. --spacing Z Y X sets it."]
    notes = []
    if _kind_of_calibration(samples[0]) == "no z step":
        notes.append(
            "The files give no z step, so it is taken to equal the pixel size. --spacing Z Y X sets it."
        )
    if not np.allclose(spacings, plan.spacing, rtol=0.01):
        notes.append(
            f"Voxel sizes range from {_in_words(spacings.min(axis=0))} to {_in_words(plan.spacing)} µm "
            "(z, y, x). All images are described on the scales of the coarsest."
        )
    return notes
