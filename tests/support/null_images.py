"""Studies of near-identical frames whose labels mean nothing, through the real pipeline."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from support.cells import write_study

import voxlex
from voxlex.model.assessing import assess_validation
from voxlex.model.validation import cross_validate

# As in `simulated_studies`, with at most SCENES classes a group and FRAMES samples a class.
FRAME_DESIGNS = {
    "unpaired, 6 against 6": [{0: 4}, {1: 4}] * 6,
    "8 pairs": [{0: 3, 1: 3}] * 8,
    "4 groups of 2 against 10 of 6": [{0: 2}] * 4 + [{1: 6}] * 10,
    "mixed, 5 pairs and 5 lone groups": [{0: 3, 1: 3}] * 5 + [{0: 3}] * 2 + [{1: 3}] * 3,
    "3 classes, 4 groups each": [{0: 4}, {1: 4}, {2: 4}] * 4,
}
SCENES, FRAMES, SIDE = 2, 6, 24


def frames_of_group(rng):
    """Each group has its own grain and brightness, each scene its own pattern, each frame a little noise."""
    grain, brightness = rng.uniform(0.7, 2.5), rng.uniform(500, 2000)
    for _ in range(SCENES):
        scene = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), grain)
        for _ in range(FRAMES):
            frame = scene / scene.std() + 0.03 * rng.normal(size=scene.shape)
            yield (brightness * (1 + 0.1 * frame)).astype(np.uint16)


def null_assessments(folder, designs, *, recipe, repeats, pool, **options):
    """For each design, assessments of studies drawn at random from one pool of described groups."""
    rng = np.random.default_rng(0)
    images = [frame for _ in range(pool) for frame in frames_of_group(rng)]
    sheet = write_study(folder, images, ["a", "b"] * (len(images) // 2), axes="YX")
    analysis = voxlex.analyse(sheet, recipe=recipe, **options)
    place = np.argsort([int(sample.path.name[4:].split(".")[0]) for sample in analysis.study.samples])
    place = place.reshape(pool, SCENES, FRAMES)
    return [[_assess(analysis, _draw(place, design, rng)) for _ in range(repeats)] for design in designs]


def _draw(place, design, rng):
    """Each chosen sample's index, label and group."""
    return sorted(
        (index, str(label), str(group))
        for group, sizes in zip(rng.choice(len(place), len(design), replace=False), design, strict=True)
        for scene, (label, frames) in zip(rng.permutation(SCENES), sizes.items(), strict=False)
        for index in place[group, scene, :frames]
    )


def _assess(analysis, rows):
    study, chosen = analysis.study, analysis.described.subset(index for index, _, _ in rows)
    study = study.revised(
        replace(study.samples[index], label=label, group=group) for index, label, group in rows
    )
    return assess_validation(cross_validate(chosen.of(study), analysis.recipe, analysis.settings))
