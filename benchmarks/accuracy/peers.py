"""The peers' features of one sample, each in two set-ups, cached on disk because they are slow."""

import hashlib
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import tifffile

CACHE = Path(tempfile.gettempdir()) / "voxlex-peer-features"


def rescaled(volume):
    """Each channel from its 1st to its 99.8th percentile in the mask, as 0 to 1."""
    low, high = (volume.census.percentile(percent)[:, None, None, None] for percent in (1, 99.8))
    return ((volume.data - low) / np.maximum(high - low, 1e-6)).clip(0, 1)


def cp_measure(volume, *, rescale):
    """Its default families for every channel, with the Numba backend."""
    from cp_measure.featurizer import featurize, make_featurizer_config

    full_range = 255 if len(volume.data) == 3 else 65535  # Only the colour pictures have 8 bits.
    data = rescaled(volume) if rescale else volume.data / full_range
    names = [f"c{index}" for index in range(len(data))]
    config = make_featurizer_config(names, correlation_costes_params={"scale_max": full_range})
    with warnings.catch_warnings(action="ignore"):
        return featurize(data[None], volume.inside[None, None].astype(np.int32), config, is_3d=True)[0][0]


def nyxus(volume, *, rescale):
    """All its features for every channel, with 32 grey levels over the object's own range."""
    from nyxus import Nyxus, Nyxus3D

    data = (1 + (1000 * rescaled(volume) if rescale else volume.data)).astype(np.uint32)
    mask = volume.inside.astype(np.uint32)
    options = {"coarse_gray_depth": -32, "n_feature_calc_threads": 1}
    if volume.shape[0] == 1:
        tables = [Nyxus(["*ALL*"], **options).featurize(channel[0], mask[0]) for channel in data]
    else:
        extractor = Nyxus3D(["*3D_ALL*"], anisotropy_z=volume.spacing[0] / volume.spacing[2], **options)
        tables = [_nyxus_through_files(extractor, channel, mask) for channel in data]
    return np.concatenate([table.select_dtypes("number").to_numpy(float)[0] for table in tables])


def _nyxus_through_files(extractor, channel, mask):
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder) / name) for name in ("image.ome.tif", "mask.ome.tif")]
        for path, array in zip(paths, (channel, mask), strict=True):
            tifffile.imwrite(path, array, photometric="minisblack", metadata={"axes": "ZYX"})
        return extractor.featurize_files(paths[:1], paths[1:], False)


@cache
def _dinov2_model():
    from transformers import Dinov2Model

    return Dinov2Model.from_pretrained("facebook/dinov2-small").eval()


def dinov2(volume, *, masked):
    """The class token and the mean patch token, of a picture or of a volume's projections and slice."""
    import torch

    data = volume.data / 255 if volume.shape[0] == 1 else rescaled(volume)
    data = data * volume.inside if masked else data
    if volume.shape[0] == 1:
        views = [data[:, 0]]
    else:
        views = [data.max(axis=1), data.max(axis=2), data[:, volume.inside.sum(axis=(1, 2)).argmax()]]
    mean, sd = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    side = 224 if max(volume.shape) > 56 else 112  # Still at least twice the size of a tiny crop.
    resize = partial(torch.nn.functional.interpolate, size=(side, side), mode="bicubic", antialias=True)
    pictures = torch.cat([resize(torch.tensor(view[None], dtype=torch.float32)) for view in views])
    with torch.inference_mode():
        tokens = _dinov2_model()((pictures - mean) / sd).last_hidden_state
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)]).numpy().ravel()


PEERS = {
    "cp_measure": {"raw": partial(cp_measure, rescale=False), "rescaled": partial(cp_measure, rescale=True)},
    "Nyxus": {"raw": partial(nyxus, rescale=False), "rescaled": partial(nyxus, rescale=True)},
    "DINOv2-small": {"whole": partial(dinov2, masked=False), "masked": partial(dinov2, masked=True)},
}


def features(peer, setup, volume):
    digest = hashlib.sha256(volume.data.tobytes() + volume.inside.tobytes()).hexdigest()[:24]
    path = CACHE / f"{peer}-{setup}-{digest}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, PEERS[peer][setup](volume))
    return np.load(path)
