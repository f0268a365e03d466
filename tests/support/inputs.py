"""Small studies on disk."""

import numpy as np
import pytest

from voxlex.core.errors import VoxlexError
from voxlex.io.maps import write_image
from voxlex.settings import Settings
from voxlex.study.opening import open_study


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(1, 1000, shape, dtype=np.uint16)


def save(path, array=None, axes=None, **details):
    array = noise(8, 8) if array is None else array
    write_image(path, array, axes=axes or "ZYX"[-array.ndim :], **details)
    return array


def save_all(folder, *names):
    for name in names:
        save(folder / name)


def sheet(folder, *lines):
    path = folder / "sheet.csv"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def study_of(input, *, labelled=False, **options):
    return open_study(input, Settings.of("run", options), labelled=labelled)


def problems_of(input, **options):
    with pytest.raises(VoxlexError) as caught:
        study_of(input, **options)
    return caught.value.problems


def column(study, name):
    return [getattr(sample, name) for sample in study.samples]


def noted(study, words):
    return sum(words in note for note in study.notes)
