from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import voxlex
from voxlex.checks.artefacts import artefacts_for
from voxlex.checks.finding import CAUSES
from voxlex.checks.subset import MOST_VALUES, capped
from voxlex.checks.technical import check_technical
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume

CLASSES = ["a", "b", "c"]


def nucleus(rng, *, shape=(1, 56, 56), grain=1.0, psf=0.8, photons=200, then=None):
    places = np.indices(shape) - (np.array(shape)[:, None, None, None] - 1) / 2
    mask = np.linalg.norm(places.T / (rng.uniform(0.32, 0.4, 3) * shape), axis=-1).T < 1
    chromatin = ndimage.gaussian_filter(rng.normal(size=shape), grain, mode="wrap")
    light = ndimage.gaussian_filter(mask * (1 + 0.3 * chromatin / chromatin.std()).clip(0), psf)
    image = rng.poisson(10 + photons * rng.uniform(0.8, 1.2) * light).astype(np.float32)
    return then(image, mask) if then else (image, mask)


def study(*classes, each=18):
    """The arguments of the check, for classes of nuclei drawn with these settings."""
    rng = np.random.default_rng(0)
    cells = [nucleus(rng, **settings) for settings in classes for _ in range(each)]
    words = voxlex.BagOfWords(jobs=1)
    vectors, labels = words.fit_transform(cells), np.repeat(range(len(classes)), each)
    return {
        "vectors": vectors,
        "labels": labels,
        "groups": np.arange(len(labels)) // 3,
        "plan": words.plan_,
        "read": lambda index: Volume(cells[index][0][None], cells[index][1]),
        "encode": lambda volume: words.transform([(volume.data[0], volume.mask)])[0],
        "sizes": np.array([mask.sum() for _, mask in cells]),
        "brightness": np.array([[image[mask].mean()] for image, mask in cells]),
        "recorded": {},
    }


def check(*classes):
    return check_technical(**study(*classes))


def blurred(image, mask):
    return np.round(ndimage.gaussian_filter(image, 0.5)), mask


TECHNICAL = {
    "blur": {"psf": 1.4},
    "clipping": {"then": lambda image, mask: (image.clip(None, np.percentile(image[mask], 85)), mask)},
    "mask": {"then": lambda image, mask: (image, ndimage.binary_dilation(mask))},
}


@pytest.mark.parametrize("cause", TECHNICAL)
def test_an_artefact_is_named_with_its_class_and_remedy(cause):
    found = check(TECHNICAL[cause], {})
    assert (found.accounted, found.cause, found.affected) == (True, cause, 0) and found.share > 0.7
    assert sorted(index // 18 for index in found.examples) == [0, 1]
    text = " ".join(found.sentences(CLASSES, ["1"]))
    assert all(words in text for words in CAUSES[cause]) and found.measures[0].name in text


def test_blur_in_three_dimensions():
    shape = {"shape": (10, 28, 28)}
    found = check(shape, shape | {"then": blurred})
    assert (found.accounted, found.cause, found.affected) == (True, "blur", 1)


@pytest.mark.parametrize("then", [None, lambda image, mask: (image * mask, mask)], ids=["whole", "cut out"])
def test_smoother_chromatin_under_the_same_optics_stays_different(then):
    found = check({}, {"grain": 2.0, "then": then})
    assert not found.accounted and found.cause is None and found.left_p_value < 0.01
    assert "edge sharpness" not in [shift.name for shift in found.measures]
    [sentence] = found.sentences(CLASSES, ["1"])
    assert "do not account for" in sentence


def test_half_the_exposure_differs_in_brightness_only():
    found = check({}, {"photons": 100})
    assert (found.accounted, found.brightness_only, found.cause, found.affected) == (
        False,
        True,
        "exposure",
        1,
    )
    assert found.beyond.answer == "not beyond" and found.beyond.brightness
    assert "shorter exposure give the same pixels" in " ".join(found.sentences(CLASSES, ["1"]))


def test_an_artefact_in_one_class_does_not_hide_a_true_difference_in_another():
    assert check({}, {"psf": 2.0}, {}).accounted
    found = check({}, {"psf": 2.0}, {"grain": 1.6})
    assert not found.accounted and found.cause == "blur" and found.other_pair == (0, 2)
    assert "not account for the difference between 'a' and 'c'" in found.sentences(CLASSES, ["1"])[-1]


def test_paired_groups_threads_and_what_the_files_record():
    arguments = study({}, {"then": blurred})
    arguments["groups"] %= 6
    arguments["recorded"] = {
        "file type": ["TIFF"] * 18 + ["PNG"] * 18,
        "pixel type": ["uint8", "uint16"] * 18,
    }
    with ThreadPoolExecutor(2) as pool:
        found = check_technical(**arguments, spread=pool.map)
    assert found == check_technical(**arguments) and found.accounted
    assert found.recorded == {"file type": ("TIFF", "PNG")}


def test_the_pixels_read_do_not_grow_with_the_study():
    arguments, asked = study({}, {"then": blurred}), []
    read = arguments["read"]
    for name in ("vectors", "labels", "sizes", "brightness"):
        arguments[name] = np.concatenate([arguments[name]] * 20)
    arguments |= {"groups": np.arange(720), "read": lambda index: asked.append(index) or read(index % 36)}
    assert check_technical(**arguments).accounted and len(asked) == 48


def test_a_window_of_a_large_sample_holds_part_of_its_mask():
    radius = np.hypot(*np.indices((1800, 1800)) - 900)
    window = capped(Volume(np.zeros((1, 1, 1800, 1800), np.float32), (np.abs(radius - 850) < 5)[None]))
    assert window.data.size <= MOST_VALUES and window.mask.any()


@pytest.mark.parametrize("shape", [(3, 1, 1, 1), (3, 1, 3, 40), (3, 4, 19, 21)])
@pytest.mark.parametrize("rgb", [False, True])
def test_probes_take_any_sample_and_spare_a_channel_of_no_strength(shape, rgb):
    data = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    data[1] = 0
    for artefact in artefacts_for(Plan(rgb=rgb, masked=True)):
        changed = artefact(Volume(data), np.array([1.0, 9.0, 0.0]), np.random.default_rng(0))
        assert artefact.cause in CAUSES and np.isfinite(changed.data).all()
        np.testing.assert_array_equal(changed.data[2], data[2])
