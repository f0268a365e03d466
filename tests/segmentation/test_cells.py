import numpy as np
import pytest
from scipy import ndimage
from support.nuclei_fields import cell_field, scores

from voxlex.imaging.distance import nearest
from voxlex.segmentation.cells import Surroundings

FLAT, DEEP = ((1, 132, 132), (0.5, 0.5, 0.5)), ((14, 88, 88), (1.2, 0.5, 0.5))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.6, 0.7), (1e9, 1, 1)])
def test_the_nearest_object_agrees_with_scipy(spacing):
    random = np.random.default_rng(0)
    labels = random.integers(1, 5, (6, 30, 25)) * ndimage.binary_dilation(random.random((6, 30, 25)) < 0.003)
    each = np.array([ndimage.distance_transform_edt(labels != number, spacing) for number in range(1, 5)])
    owners, distance = nearest(labels, spacing, 5.1)
    near = each.min(axis=0) <= 5.1
    np.testing.assert_allclose(distance, np.where(near, each.min(axis=0), np.inf), rtol=1e-5)
    np.testing.assert_array_equal(owners > 0, near)
    np.testing.assert_allclose(np.take_along_axis(each, owners[None] - 1, 0)[0, near], distance[near], 1e-5)


def grown(channel, nuclei, spacing):
    around = Surroundings(nuclei, spacing)
    return around.grow(around.cytoplasm([channel]))


@pytest.mark.parametrize(("shape", "spacing"), [FLAT, DEEP])
@pytest.mark.parametrize(("ratio", "pitch"), [(0.2, 22), (4, 22), (0.5, 16.5)])
def test_cells_follow_the_cytoplasm_and_hold_their_nuclei(shape, spacing, ratio, pitch):
    image, cells, nuclei = cell_field(shape, spacing, ratio=ratio, pitch=pitch, noise=15)
    found = grown(image[0], nuclei, spacing)
    whole = np.isin(cells, nuclei)
    assert scores(cells * whole, found)[1] > 0.75
    np.testing.assert_array_equal(found[nuclei > 0], nuclei[nuclei > 0])


def test_separate_spots_in_an_unstained_cytoplasm_come_into_their_cell():
    _, cells, nuclei = cell_field(*FLAT)
    random = np.random.default_rng(0)
    spots = (random.random(cells.shape) < 0.012) & (cells > 0) & (nuclei == 0)
    image = ndimage.gaussian_filter(2000.0 * spots, 1) + random.normal(100, 5, cells.shape)
    assert np.mean(grown(image.astype(np.float32), nuclei, FLAT[1])[spots] == cells[spots]) > 0.95


def test_a_channel_of_noise_has_nothing_outside_and_gives_a_ring():
    _, _, nuclei = cell_field(*FLAT)
    noise = np.random.default_rng(0).normal(100, 5, nuclei.shape).astype(np.float32)
    assert Surroundings(nuclei, FLAT[1]).share_outside(noise) == 0
    assert 1.5 < np.count_nonzero(grown(noise, nuclei, FLAT[1])) / np.count_nonzero(nuclei) < 2.2
