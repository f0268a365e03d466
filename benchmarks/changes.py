"""Changes to images for the technical check's benchmark. They share no code with the check's own probes.

A change takes a CZYX image, its mask or `None`, a strength from 0 to 1 and a generator.
"""

import io

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.restoration import denoise_tv_chambolle

CROSS = ndimage.generate_binary_structure(3, 1)


def between(low, high, strength):
    return low + (high - low) * strength


def span(image):
    low, high = np.percentile(image, [1, 99.8], axis=(1, 2, 3), keepdims=True)
    return high - low


def floor(image):
    return image.min(axis=(1, 2, 3), keepdims=True)


def noise_of(image):
    """The SD of each pixel's noise, from differences along the diagonal at similar intensities."""
    diagonal = np.abs(ndimage.convolve(image, [[[[0.5, -0.5], [-0.5, 0.5]]]]))
    level, sd = ndimage.uniform_filter(image, (0, 0, 5, 5)), np.empty_like(image)
    for channel in range(len(image)):
        bands = np.digitize(level[channel], np.percentile(level[channel], [25, 50, 70, 85, 95]))
        for band in np.unique(bands):
            sd[channel][bands == band] = np.median(diagonal[channel][bands == band]) / 0.6745
    return sd


def gaussian_blur(image, mask, strength, rng):
    return ndimage.gaussian_filter(image, (0, *[between(0.5, 1.1, strength)] * 3)), mask


def defocus(image, mask, strength, rng):
    radius = between(1.5, 3, strength)
    disc = (radius + 0.5 - np.hypot(*np.mgrid[-4:5, -4:5])).clip(0, 1)
    return ndimage.convolve(image, disc[None, None] / disc.sum()) + rng.normal(0, noise_of(image)), mask


def motion_blur(image, mask, strength, rng):
    return ndimage.uniform_filter1d(image, round(between(2, 4, strength)), axis=-1), mask


def median_filter(image, mask, strength, rng):
    return ndimage.median_filter(image, (1, 1, 3, 3)), mask


def resampling(image, mask, strength, rng):
    return ndimage.shift(image, (0, 0, *[between(0.25, 0.5, strength)] * 2), order=1, mode="nearest"), mask


def one_channel_blurred(image, mask, strength, rng):
    return np.concatenate([image[:-1], gaussian_blur(image[-1:], mask, strength, rng)[0]]), mask


def unsharp_mask(image, mask, strength, rng):
    return image + between(0.5, 1.5, strength) * (image - ndimage.uniform_filter(image, (0, 0, 5, 5))), mask


def read_noise(image, mask, strength, rng):
    return image + rng.normal(0, between(0.01, 0.06, strength) * span(image), image.shape), mask


def speckle_noise(image, mask, strength, rng):
    return image * (1 + between(0.05, 0.2, strength) * rng.uniform(-1, 1, image.shape)), mask


def salt_and_pepper(image, mask, strength, rng):
    hit = rng.random(image.shape) < between(0.002, 0.01, strength)
    return np.where(hit, floor(image) + span(image) * rng.integers(0, 2, image.shape), image), mask


def half_exposure(image, mask, strength, rng):
    """Half the photons are lost, of 100 to 1,000 in the brightest pixels."""
    gain = span(image) / between(1000, 100, strength)
    photons = (image - floor(image)) / gain
    whole = photons.astype(int)
    return floor(image) / 2 + gain * (rng.binomial(whole, 0.5) + (photons - whole) / 2), mask


def jpeg(image, mask, strength, rng):
    def coded(plane):
        file = io.BytesIO()
        Image.fromarray(plane).save(file, "JPEG", quality=round(between(80, 50, strength)))
        return np.asarray(Image.open(file))

    if image.max() <= 255 and image.shape[:2] == (3, 1):
        return np.moveaxis(coded(np.moveaxis(image[:, 0], 0, -1).astype(np.uint8)), -1, 0)[:, None], mask
    scale = image.max(axis=(1, 2, 3), keepdims=True).clip(1) / 255
    planes = np.round(image / scale).astype(np.uint8).reshape(-1, *image.shape[2:])
    return scale * np.reshape([coded(plane) for plane in planes], image.shape), mask


def clipped_highlights(image, mask, strength, rng):
    inside = image.reshape(len(image), -1) if mask is None else image[:, mask]
    return image.clip(
        None, np.percentile(inside, between(98, 85, strength), axis=1)[:, None, None, None]
    ), mask


def black_level(image, mask, strength, rng):
    return (image - floor(image) - between(0.05, 0.2, strength) * span(image)).clip(0), mask


def rolling_ball(image, mask, strength, rng):
    size = round(between(31, 17, strength))
    return image - ndimage.grey_opening(ndimage.uniform_filter(image, (0, 0, 3, 3)), (1, 1, size, size)), mask


def fewer_bits(image, mask, strength, rng):
    step = image.max(axis=(1, 2, 3), keepdims=True).clip(1) / between(64, 16, strength)
    return np.floor(image / step) * step, mask


def display_curve(image, mask, strength, rng):
    top = image.max(axis=(1, 2, 3), keepdims=True).clip(1)
    return top * np.log1p(between(1, 5, strength) * image / top) / np.log1p(between(1, 5, strength)), mask


def banding(image, mask, strength, rng):
    wave = np.sin(np.arange(image.shape[-1]) * 2 * np.pi / 4.3 + rng.uniform(0, 7))
    return image + between(0.02, 0.06, strength) * span(image) * wave, mask


def uneven_light(image, mask, strength, rng):
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in image.shape[2:]), indexing="ij")
    return image * (1 - between(0.05, 0.12, strength) * ((y - 0.5) ** 2 + (x - 1) ** 2)), mask


def binning(image, mask, strength, rng):
    binned = ndimage.uniform_filter(image, (0, 0, 2, 2))[..., ::2, ::2]
    return ndimage.zoom(binned, np.divide(image.shape, binned.shape), order=1), mask


def denoising(image, mask, strength, rng):
    scale = span(image).clip(1)
    return scale * denoise_tv_chambolle(
        image / scale, between(0.02, 0.06, strength), max_num_iter=10, channel_axis=0
    ), mask


def worse_microscope(image, mask, strength, rng):
    for change in (defocus, read_noise, clipped_highlights):
        image, mask = change(image, mask, strength / 2, rng)
    return image, mask


def grown_mask(image, mask, strength, rng):
    return image, ndimage.binary_dilation(mask, CROSS, iterations=round(between(1, 2, strength)))


def shrunk_mask(image, mask, strength, rng):
    return image, ndimage.binary_erosion(mask, np.ones((1, 3, 3)))


def zeros_outside(image, mask, strength, rng):
    return image * mask, mask


def narrower_margin(image, mask, strength, rng):
    rows, columns = (
        slice(max(0, each.start - 2), each.stop + 2) for each in ndimage.find_objects(1 * mask)[0][1:]
    )
    return image[:, :, rows, columns], mask[:, rows, columns]


# With the causes that would lead a user to the right remedy.
TECHNICAL = {
    gaussian_blur: {"blur"},
    defocus: {"blur"},
    motion_blur: {"blur"},
    median_filter: {"blur"},
    resampling: {"blur"},
    one_channel_blurred: {"blur"},
    binning: {"blur"},
    denoising: {"blur", "noise"},
    worse_microscope: {"blur", "noise", "clipping"},
    unsharp_mask: {"sharpening"},
    read_noise: {"noise"},
    speckle_noise: {"noise"},
    salt_and_pepper: {"noise", "hot pixels"},
    half_exposure: {"exposure"},
    jpeg: {"compression"},
    clipped_highlights: {"clipping"},
    black_level: {"background"},
    rolling_ball: {"background"},
    fewer_bits: {"bit depth"},
    display_curve: {"contrast"},
    banding: {"stripes"},
    uneven_light: {"shading"},
    grown_mask: {"mask"},
    shrunk_mask: {"mask"},
    zeros_outside: {"mask"},
    narrower_margin: {"mask"},
}
NEED_MASKS = (grown_mask, shrunk_mask, zeros_outside, narrower_margin)


def smoother_chromatin(image, mask, strength, rng):
    """Even out the first channel well inside the nucleus, and leave its edge and its noise as they were."""
    dna = image[:1]
    level = ndimage.gaussian_filter(dna[0], (0, 1.5, 1.5))
    nucleus = level > (level.min() + np.percentile(level, 95)) / 2 if mask is None else mask
    core = ndimage.binary_erosion(nucleus, np.ones((1, 3, 3)), iterations=2).astype(float)
    sigma = (0, *[between(2, 3.5, strength)] * 2)
    even = ndimage.gaussian_filter(dna[0] * core, sigma) / ndimage.gaussian_filter(core, sigma).clip(1e-6)
    return np.concatenate([np.where(core > 0, even + rng.normal(0, noise_of(dna)), dna), image[1:]]), mask


def nucleus(rng, shape, *, grain=1.0, contrast=0.3, psf=0.8, photons=200):
    """A drawn nucleus seen through a microscope, and its mask."""
    axes = np.meshgrid(*(np.arange(size) - (size - 1) / 2 for size in shape), indexing="ij")
    mask = (
        sum((axis / (size * rng.uniform(0.3, 0.4))) ** 2 for axis, size in zip(axes, shape, strict=True)) < 1
    )
    chromatin = ndimage.gaussian_filter(rng.normal(size=shape), grain * rng.uniform(0.9, 1.1), mode="wrap")
    glow = mask * (1 + contrast * rng.uniform(0.85, 1.15) * chromatin / chromatin.std()).clip(0)
    light = photons * rng.uniform(0.8, 1.25) * ndimage.gaussian_filter(glow, psf)
    return np.round(100 + rng.poisson(5 + light) + rng.normal(0, 2, shape))[None].astype(np.float32), mask
