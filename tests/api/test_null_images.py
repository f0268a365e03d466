"""A small version of `python -m benchmarks.null images`."""

import numpy as np
from support.null_images import FRAME_DESIGNS, null_assessments
from support.recipes import LIGHT


def test_near_identical_frames_with_meaningless_labels_score_at_chance(tmp_path):
    designs = list(FRAME_DESIGNS.values())[:3]
    studies = null_assessments(tmp_path, designs, recipe=LIGHT, folds=2, repeats=8, pool=14)
    assessments = [assessment for study in studies for assessment in study]
    assert abs(np.mean([each.accuracy.value for each in assessments]) - 0.5) < 0.1
    assert sum(each.test.p_value <= 0.05 for each in assessments) <= 4
    assert sum(each.accuracy.low > 0.5 for each in assessments) <= 2
