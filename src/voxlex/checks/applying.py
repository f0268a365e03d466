"""The checks of a difference, applied to a described study."""

from collections.abc import Callable
from typing import Any

import numpy as np

from voxlex.checks.beyond import Beyond, beyond_size_and_brightness
from voxlex.checks.finding import Technical
from voxlex.checks.technical import check_technical
from voxlex.core.text import ALPHA
from voxlex.core.volume import Volume
from voxlex.explain.loading import PICTURE_SIDE, load_sample
from voxlex.explain.measurements import Measurements
from voxlex.features.describing import Described
from voxlex.features.sources import describe_volume
from voxlex.imaging.pictures import Picture, side_by_side
from voxlex.measures import measure_all
from voxlex.model.encoding import Encoding
from voxlex.stats.linear import LinearModel


def technical_check(described: Described, encoding: Encoding, vectors: np.ndarray, seed: int) -> Technical:
    """`vectors` are the samples' under `encoding`, perhaps less those of their controls."""
    sources = {fitted.block.source.key: fitted.block.source for fitted in encoding.blocks}.values()
    return _check(
        described,
        vectors,
        lambda volume: encoding.vector(describe_volume(volume, described.plan, sources)),
        seed,
    )


def technical_check_of_measures(measured: Measurements, seed: int) -> Technical:
    """For a difference that shows in a few named measures and not in the pattern. Only those are probed."""
    study, values = measured.described.study, measured.standardised()
    alone = LinearModel(values, study.labels, study.groups).pooled().test_columns(seed)[0]
    differing = alone <= max(ALPHA / 5, alone.min())

    def encode(volume: Volume) -> np.ndarray:
        return measured.standardised(measure_all(volume, measured.described.plan))[differing]

    return _check(measured.described, values[:, differing], encode, seed)


def _check(
    described: Described, vectors: np.ndarray, encode: Callable[[Volume], np.ndarray], seed: int
) -> Technical:
    study, plan = described.study, described.plan
    return check_technical(
        vectors,
        study.labels,
        study.groups,
        plan=plan,
        read=lambda index: load_sample(described, index).volume,
        encode=encode,
        sizes=described.sizes,
        brightness=described.brightness,
        recorded={
            "file type": [
                sample.path.suffix.lower().replace("jpeg", "jpg").replace("tiff", "tif")
                for sample in study.samples
            ],
            "pixel type": [sample.pixel_type for sample in study.samples],
        },
        spread=described.executor.map,
        seed=seed,
    )


def size_and_brightness(described: Described, vectors: np.ndarray, seed: int) -> Beyond:
    study = described.study
    return beyond_size_and_brightness(
        vectors, study.labels, study.groups, sizes=described.sizes, brightness=described.brightness, seed=seed
    )


def technical_pictures(described: Described, technical: Technical | None) -> list[Picture]:
    """A typical sample of each of the two classes, whole and enlarged; none if no cause was named."""
    if technical is None or not technical.cause:
        return []
    volumes = [load_sample(described, index).volume for index in technical.examples]
    names = [str(described.samples[index].label) for index in technical.examples]
    return side_by_side(volumes, names, rgb=described.plan.rgb, unit=described.plan.unit, size=PICTURE_SIDE)


def technical_summary(described: Described, technical: Technical | None) -> dict[str, Any] | None:
    """The key `technical` of summary.json."""
    if technical is None:
        return None
    classes, channels = described.study.classes, described.plan.channel_labels
    measures = [
        {
            "measure": shift.name,
            "channel": None if shift.channel is None else channels[shift.channel],
            "means": dict(zip(classes, shift.means, strict=True)),
            "p_value": shift.p_value,
        }
        for shift in technical.measures
    ]
    return {
        "share": technical.share,
        "cause": technical.cause,
        "condition": None if technical.affected is None else classes[technical.affected],
        "measures": measures,
        "left_p_value": technical.left_p_value,
        "text": " ".join(technical.sentences(classes, channels)),
    }
