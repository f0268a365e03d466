"""What the default recipe must be able to see, through the public estimators."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from sklearn.metrics import roc_auc_score
from support.cells import cells
from support.phantoms import planted, ramp, two_channels

import voxlex


def held_out_accuracy(images, **options):
    """Train on the first 20 images and test on the rest. Their classes alternate."""
    labels = np.arange(len(images)) % 2
    return voxlex.Classifier(**options).fit(images[:20], labels[:20]).score(images[20:], labels[20:])


@pytest.mark.parametrize("contrast", [1, 2])
def test_maps_of_unseen_cells_find_a_planted_region(contrast):
    phantoms = [planted(seed, present=bool(seed % 2), contrast=contrast) for seed in range(32)]
    classifier = voxlex.Classifier().fit([cell[:2] for cell in phantoms[:20]], np.arange(20) % 2)
    areas = []
    for image, mask, region in phantoms[21::2]:
        evidence = classifier.explain(image, mask)
        decision = classifier.decision_function([(image, mask)])[0]
        assert evidence.sum() + classifier.baseline_ == pytest.approx(decision, abs=1e-3)
        areas.append(roc_auc_score(region[mask], evidence[mask]))
    assert np.mean(areas) >= 0.98


def test_colocalisation_is_seen_jointly_and_in_neither_channel_alone():
    images = [two_channels(seed, colocalised=bool(seed % 2)) for seed in range(80)]
    assert held_out_accuracy(images, axes="CYX") == 1
    for channel in range(2):
        assert held_out_accuracy([image[channel] for image in images]) < 0.7


def test_smooth_texture_without_extrema_is_seen():
    images = [ramp(seed, rippled=bool(seed % 2)) for seed in range(40)]
    assert not any((ndimage.maximum_filter(image, 3) == image)[1:-1, 1:-1].any() for image in images)
    assert held_out_accuracy(images) == 1


def test_constant_saturated_sparse_thin_and_holed_images_give_finite_vectors():
    images, _ = cells(3)
    sparse, holed = np.zeros_like(images[0]), images[0].astype(np.float32)
    sparse[3, 7, 9] = 65535
    holed[2:5, 3:9] = np.nan
    odd = [0 * sparse, 0 * sparse + 65535, np.minimum(images[0], 900), sparse, holed, images[0][:2]]
    for training in (images, odd, odd[:1]):
        assert np.isfinite(voxlex.BagOfWords().fit(training).transform(odd)).all()


def read_cells(folder, every=1):
    sheet = pd.read_csv(folder / "samples.csv")[::every]
    read = {
        row.path: (voxlex.read_image(folder / row.path), voxlex.read_image(folder / row.mask))
        for row in sheet.itertuples()
    }
    return read, dict(zip(sheet.path, sheet.label, strict=True))


@pytest.fixture(scope="module")
def hela(shared):
    """A classifier that has not seen the cells of `hela3d-fine`, with those cells and their labels."""
    (coarse, labels), (fine, fine_labels) = (
        read_cells(shared / "data/hela3d", 3),
        read_cells(shared / "data/hela3d-fine"),
    )
    others = [name for name in coarse if name not in fine]
    classifier = voxlex.Classifier().fit([coarse[name] for name in others], [labels[name] for name in others])
    return classifier, fine, fine_labels


def test_a_model_applies_to_cells_at_four_times_the_magnification(hela):
    classifier, fine, labels = hela
    assert (classifier.predict(list(fine.values())) == list(labels.values())).sum() >= 7


def test_a_model_applies_to_another_cameras_gain_and_offset(hela, shared):
    classifier, _, _ = hela
    own = list(read_cells(shared / "data/hela3d", 10)[0].values())
    other = [(voxlex.Image(3.0 * image.data + 1600, image.spacing), mask) for image, mask in own]
    np.testing.assert_allclose(classifier.predict_proba(other), classifier.predict_proba(own), atol=0.01)


def test_a_turned_or_mirrored_cell_keeps_its_class_and_nearly_its_vector(hela, shared):
    classifier, fine, labels = hela
    for name in list(fine)[::2]:
        image = voxlex.read_image(shared / "data/hela3d" / name)
        mask = voxlex.read_image(shared / "data/hela3d" / name.replace("images", "masks"))
        turns = [
            lambda a, _: a,
            lambda a, _: np.rot90(a, axes=(1, 2))[::-1],
            lambda a, order: np.stack(
                [
                    ndimage.rotate(plane, 30, order=order, mode="nearest" if order else "constant")
                    for plane in a
                ]
            ),
        ]
        copies = [
            (
                voxlex.Image(turn(image.data[0, 0].astype(float), 5)[None, None], image.spacing),
                turn(mask.data[0, 0], 0),
            )
            for turn in turns
        ]
        assert classifier.predict(copies).tolist() == [labels[name]] * 3
        upright, quarter, oblique = classifier._vectors(copies)
        assert upright @ quarter > 0.999
        assert upright @ oblique > 0.8
