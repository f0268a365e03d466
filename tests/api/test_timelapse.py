import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from support.inputs import save, sheet

import voxlex
from voxlex.explain.timelapse import time_course

SHAPE, FRAMES, SCENES = (6, 48, 48), 4, 4
CLASSES = ["KO_after", "KO_before", "WT_after", "WT_before"]


def movie(random, genotype):
    """A dense sheet of membranes, finer in the mutant. From the third frame on, their receptor clusters."""
    cells = ndimage.gaussian_filter(
        random.normal(size=SHAPE), np.array([0.25, 1, 1]) * {"WT": 5, "KO": 2.5}[genotype]
    )
    membranes = np.exp(-((cells / cells.std() / 0.4) ** 2))
    gain, frames = random.uniform(100, 300), []
    for frame in range(FRAMES):
        clusters = random.random(SHAPE) < 0.03
        receptor = membranes * (1 if frame < 2 else 0.5 + 0.5 * clusters / clusters.mean())
        frames.append(random.poisson(10 + gain * ndimage.gaussian_filter(receptor, (0.4, 1, 1))))
    return np.array(frames, np.uint16)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("movies"), np.random.default_rng(0)
    files = {f"{genotype}{scene}.ome.tif": genotype for genotype in ("WT", "KO") for scene in range(SCENES)}
    for name, genotype in files.items():
        save(folder / name, movie(random, genotype), "TZYX", spacing=(1.0, 0.25, 0.25))
    path = sheet(folder, "path,label", *map(",".join, files.items()))
    return voxlex.run(
        path, folder / "out", frame_labels=["before=0-1", "after=2-"], embedding="pca", maps="none"
    )


def test_four_classes_are_told_apart_with_whole_scenes_held_out(result):
    predictions = result.predictions
    assert (predictions.groupby("path")["fold"].nunique() == 1).all()
    confusion = pd.crosstab(predictions["label"], predictions["predicted"])
    assert list(confusion.index) == list(confusion.columns) == result.classes == CLASSES
    assert np.diag(confusion).min() >= 7


def test_the_score_is_plotted_against_time(result):
    course = result.table("time_course")
    rising = course[course["group"].str.startswith("WT")].groupby("frame")["p_WT_after"].mean()
    assert (rising > 0.5).tolist() == [False, False, True, True]
    assert "Probability of WT_after" in (result.folder / "figures/time_course.svg").read_text("utf-8")


def test_a_sheets_frame_column_orders_as_numbers_and_objects_are_averaged():
    rows = {
        "group": "g",
        "label": "a",
        "frame": ["10", "9", "9", ""],
        "decision": [1, 2, 4, 9],
        "p_a": 0,
        "p_b": 1,
    }
    course = time_course(pd.DataFrame(rows), ["a", "b"])
    assert course[["frame", "decision", "samples"]].to_numpy().tolist() == [[9, 3, 2], [10, 1, 1]]
    assert time_course(pd.DataFrame(rows | {"frame": "3"}), ["a", "b"]) is None
