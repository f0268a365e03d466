"""What the default recipe must be able to see, through the public estimators."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from sklearn.metrics import roc_auc_score
from support.cells import cells
from support.phantoms import planted, ramp, two_channels
from support.recipes import recipe_dict, recipe_of

import voxlex


def held_out_accuracy(images, **options):
    """Train on the first 20 images and test on the rest. Their classes alternate."""
    labels = np.arange(len(images)) % 2
    return voxlex.Classifier(**options).fit(images[:20], labels[:20]).score(images[20:], labels[20:])


# A region of higher contrast widens the spread inside the mask, by which the rest of the cell is scaled too.
@pytest.mark.parametrize(
    ("contrast", "surroundings", "least"),
    [(1, False, 0.98), (2, False, 0.95), (1, True, 0.98), (2, True, 0.98)],
)
def test_maps_of_unseen_cells_find_a_planted_region(contrast, surroundings, least):
    settings = recipe_dict("default")
    settings["blocks"][0]["descriptor"]["surroundings"] = surroundings
    phantoms = [planted(seed, present=bool(seed % 2), contrast=contrast) for seed in range(32)]
    classifier = voxlex.Classifier(recipe_of(settings)).fit(
        [cell[:2] for cell in phantoms[:20]], np.arange(20) % 2
    )
    areas = []
    for image, mask, region in phantoms[21::2]:
        evidence = classifier.explain(image, mask)
        decision = classifier.decision_function([(image, mask)])[0]
        assert evidence.sum() + classifier.baseline_ == pytest.approx(decision, abs=1e-3)
        areas.append(roc_auc_score(region[mask], evidence[mask]))
    assert np.mean(areas) >= least


def test_neither_the_outside_nor_the_crop_changes_a_decision_or_its_map():
    phantoms = [planted(seed, present=bool(seed % 2), contrast=2)[:2] for seed in range(9)]
    classifier = voxlex.Classifier().fit(phantoms[:8], np.arange(8) % 2)
    image, mask = phantoms[8]
    margins = [(1, 2), (0, 9), (5, 0)][-image.ndim :]
    wider = np.pad(mask, margins)
    noise = np.random.default_rng(0).uniform(0, 2 * image.max(), wider.shape)
    copies = [(image, mask), (image * mask, mask), (np.where(wider, np.pad(image, margins), noise), wider)]
    decisions = classifier.decision_function(copies)
    np.testing.assert_allclose(decisions, decisions[0], atol=1e-6)
    maps = [classifier.explain(*copy)[copy[1]] for copy in copies]
    np.testing.assert_allclose(maps[2], maps[0], atol=1e-4 * np.abs(maps[0]).max())
    assert maps[2].sum() + classifier.baseline_ == pytest.approx(decisions[2], abs=1e-3)


def test_dark_cells_on_a_bright_ground_are_told_apart():
    phantoms = [planted(seed, present=bool(seed % 2), contrast=2)[:2] for seed in range(32)]
    white = max(image.max() for image, _ in phantoms)
    assert held_out_accuracy([(white - image * mask, mask) for image, mask in phantoms]) == 1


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
