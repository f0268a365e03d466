import numpy as np
import pytest
from support.covariates import answer

from voxlex.checks.beyond import beyond_size_and_brightness


@pytest.mark.parametrize("design", [{}, {"paired": True}, {"classes": 3}], ids=str)
def test_a_pattern_is_claimed_only_if_it_is_there(design):
    def claimed(effect):
        return np.mean(
            [answer(seed, gap=1, effect=effect, **design).answer == "beyond" for seed in range(25)]
        )

    assert claimed(0) <= 0.08 and claimed(0.6) >= 0.85


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("classes", [2, 3])
def test_sizes_that_do_not_overlap_cannot_be_separated(effect, classes):
    result = answer(0, gap=8, effect=effect, classes=classes)
    assert result.answer == "inseparable" and result.p_value is None
    assert "cannot be separated from size" in result.sentences("abc", ["1", "2"], "µm³")[-1]


def test_it_says_which_channel_and_which_way():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 30)
    brightness = rng.normal(100, 10, (60, 2)) - np.outer(labels, [0, 15])
    vectors = rng.normal(size=(60, 20)) + np.outer(brightness[:, 1], np.ones(20)) / 5
    result = beyond_size_and_brightness(
        vectors, labels, np.arange(60) // 5, sizes=np.ones(60), brightness=brightness
    )
    assert result.size is None and [shift.channel for shift in result.brightness] == [1]
    brighter, size, pattern = result.sentences(["control", "drug"], ["DNA", "GFP"], "px²")
    assert brighter.startswith("Brightness in channel GFP is higher in 'control' than in 'drug'")
    assert size == "There is no evidence of a difference in size."
    assert pattern.startswith("There is no evidence that the pattern differs beyond brightness")
