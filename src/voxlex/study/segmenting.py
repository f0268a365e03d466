"""Finding the objects in the fields of a study."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxlex.core.channels import dna_channel
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import MaskReading, Sample, Study
from voxlex.core.volume import Volume
from voxlex.executor.executor import Executor
from voxlex.executor.limits import memory_limit
from voxlex.imaging import outlines
from voxlex.imaging.pictures import Picture
from voxlex.io.objects import take_inventory
from voxlex.io.regions import check_sample, open_image, open_mask, open_nucleus, open_region, pack_mask
from voxlex.segmentation import cells, load_method
from voxlex.settings import Settings
from voxlex.study.quality import Checked, Checker, read_channels
from voxlex.study.selection import choose_channels

BYTES_A_VOXEL = 64
# How many fields the contact sheet shows, and how many objects in all and of one field.
SHOWN_FIELDS, SHOWN_OBJECTS, SHOWN_A_FIELD = 48, 1200, 100
SURVEYED_FIELDS = 12
# Cells are analysed if, in a tenth of those fields, this much more of a channel lies outside the nuclei
# than of their own stain.
LEAST_SHARE_OUTSIDE = 0.2


@dataclass(frozen=True)
class Segmented:
    """One field, all its objects, and pictures of it if the contact sheet shows it."""

    field: Sample
    objects: list[Checked]
    overview: list[Picture]


class Segmenter:
    """Finds the objects of a study's fields, in which masks play no part unless the method is 'given'."""

    def __init__(self, study: Study, options: Settings) -> None:
        self.options = options
        self.method = None if options.method == "given" else load_method(options.method)
        self.parts: dict[tuple[object, ...], list[Sample]] = defaultdict(list)
        for sample in study.samples:
            self.parts[sample.path, sample.scene, sample.frame].append(sample)
        self.fields = sorted(
            (_whole_field(parts[0], keep_nuclei=not self.method) for parts in self.parts.values()),
            key=lambda one: one.id,
        )
        self.checker = Checker(options, self.fields)
        self.notes = self._check(study)
        self.region = options.region
        self._surveyed: dict[str, np.ndarray] = {}

    @property
    def methods(self) -> str:
        grown = self.region == "cell"
        return " ".join(([self.method.METHODS] if self.method else []) + [cells.METHODS] * grown)

    def _check(self, study: Study) -> list[str]:
        masked = [sample.masked for sample in study.samples]
        if self.method is None and not all(masked):
            raise VoxlexError(
                "--method given needs a label image for every field. Add them, or leave it out."
            )
        given_nuclei = any(sample.has_nucleus for sample in study.samples)
        if self.method is None and given_nuclei and self.options.region == "cell":
            raise VoxlexError("The given objects have nucleus masks, so they are cells. Leave out --region.")
        largest = max(self.fields, key=lambda field: field.voxels)
        if (needed := largest.voxels * BYTES_A_VOXEL) > memory_limit():
            raise VoxlexError(
                f"Segmenting {largest.listed_path} takes {needed / 2**30:,.0f} GiB, "
                "more than this machine's memory. Crop or bin it, or give label images made elsewhere."
            )
        notes = []
        if self.method and (any(masked) or given_nuclei):
            notes.append("The input's own masks were ignored. To check those instead, give --method given.")
        if self.method and self.options.nuclear_channel is None and any(map(_is_unclear, self.fields)):
            notes.append(
                "No channel is named like a DNA stain, so the first was segmented. See --nuclear-channel."
            )
        if self.options.method in ("rana", "cellpose") and None in map(_anisotropy, self.fields):
            notes.append("The z step is unknown, so voxels were taken as cubes. Give --spacing Z Y X.")
        return notes

    def segment_all(self, executor: Executor) -> list[Segmented]:
        most = BYTES_A_VOXEL * max(field.voxels for field in self.fields)
        if self.region is None and self.method:
            self._choose_region(executor, most)
        return list(executor.map(self._segment, range(len(self.fields)), "Segmenting", bytes_each=most))

    def _choose_region(self, executor: Executor, bytes_each: int) -> None:
        """Once for the study and without labels, so that all conditions are cut alike."""
        fields = [field for field in self.fields if self._other_channels(field)]
        places = np.linspace(0, len(fields) - 1, min(len(fields), SURVEYED_FIELDS)).round().astype(int)
        shares = defaultdict(list)
        surveyed = [fields[place] for place in places]
        for found in executor.map(
            self._shares_outside, surveyed, "Locating the signal", bytes_each=bytes_each
        ):
            for name, share in found.items():
                shares[name].append(share)
        outside = [name for name, found in shares.items() if np.percentile(found, 90) > LEAST_SHARE_OUTSIDE]
        self.region = "cell" if outside else "nucleus"
        if outside:
            self.notes.append(
                f"Much of the signal in {some_of(outside)} lies outside the nuclei, so each sample is a "
                "whole cell, grown from its nucleus. For the nuclei alone, give --region nucleus."
            )
        elif shares:
            self.notes.append(
                "The signal lies in the nuclei, so each sample is a nucleus. For cells, give --region cell."
            )

    def _shares_outside(self, field: Sample) -> dict[str, float]:
        volume = self._nuclear_volume(field)
        nuclei = self._found_labels(field, volume)
        self._surveyed[field.id] = nuclei.astype(np.min_scalar_type(nuclei.max()))
        if not nuclei.any():
            return {}
        around, names = cells.Surroundings(nuclei, volume.spacing), open_image(field).channels
        haze = around.share_outside(volume.data[0])
        return {
            names[channel] or f"channel {channel + 1}": around.share_outside(_channel(field, channel)) - haze
            for channel in self._other_channels(field)
        }

    def _segment(self, place: int) -> Segmented:
        field = self.fields[place]
        volume = self._nuclear_volume(field)
        labels = self._given_labels(field) if self.method is None else self._found_labels(field, volume)
        if self.region == "cell" and labels.any():
            volume, labels = self._grown(field, volume, labels)
        images = self.checker.read(field)
        check_sample(field)
        objects = []
        for sample, mask in _cut_out(field, labels, volume.nucleus):
            crops = [None if image is None else image[sample.box] for image in images]
            objects.append(self.checker.check(sample, mask, crops))
        if place % math.ceil(len(self.fields) / SHOWN_FIELDS):
            return Segmented(field, objects, [])
        quota = min(SHOWN_OBJECTS // min(len(self.fields), SHOWN_FIELDS), SHOWN_A_FIELD)
        for index in sorted(range(len(objects)), key=lambda index: not objects[index].reason)[:quota]:
            objects[index] = _pictured(objects[index], volume, labels)
        dropped = np.array([checked.sample.object for checked in objects if checked.reason], labels.dtype)
        return Segmented(
            field, objects, outlines.overview(volume, labels, dropped=dropped, unit=_unit(field))
        )

    def _grown(self, field: Sample, volume: Volume, nuclei: np.ndarray) -> tuple[Volume, np.ndarray]:
        """What the cells were grown along, with their nuclei, and the cells."""
        ids, nuclei = _renumbered(nuclei)
        around = cells.Surroundings(nuclei, volume.spacing)
        others = self._other_channels(field)
        cytoplasm = around.cytoplasm((_channel(field, one) for one in others) if others else volume.data)
        return Volume(cytoplasm[None], None, volume.spacing, nucleus=nuclei > 0), ids[around.grow(cytoplasm)]

    def _nuclear_channel(self, field: Sample) -> int | None:
        """Its place in the file, or `None` if the nuclei are found in a colour picture's grey."""
        if self.options.nuclear_channel is not None:
            return choose_channels(open_image(field), [self.options.nuclear_channel], field.listed_path)[0]
        return None if field.rgb else field.channels[dna_channel(field.channel_names) or 0]

    def _other_channels(self, field: Sample) -> list[int]:
        nuclear = self._nuclear_channel(field)
        return [] if nuclear is None else [channel for channel in field.channels if channel != nuclear]

    def _nuclear_volume(self, field: Sample) -> Volume:
        if (channel := self._nuclear_channel(field)) is not None:
            return read_channels(replace(field, channels=(channel,)))
        grey = read_channels(field).grey()
        # In a stained section the nuclei are dark, and most pixels lie near the bright end.
        dark, middle, bright = np.percentile(grey.data, [1, 50, 99])
        return replace(grey, data=bright - grey.data) if middle > (dark + bright) / 2 else grey

    def _found_labels(self, field: Sample, volume: Volume) -> np.ndarray:
        assert self.method is not None
        if field.id in self._surveyed:
            return self._surveyed.pop(field.id).astype(np.int32)
        radius = self.options.diameter and self.options.diameter / 2 / volume.spacing[2]
        if radius and not 1 <= radius <= max(field.shape[1:]):
            raise VoxlexError(
                f"--diameter {self.options.diameter:g} is {2 * radius:.3g} pixels in {field.listed_path}. "
                f"Give the width of a nucleus in {_unit(field)}."
            )
        return self.method.segment(volume.data[0], anisotropy=_anisotropy(field) or 1.0, radius=radius)

    def _given_labels(self, field: Sample) -> np.ndarray:
        parts = self.parts[field.path, field.scene, field.frame]
        if len({(part.mask, part.nucleus_mask) for part in parts}) > 1:
            raise VoxlexError(f"{field.listed_path} has several masks. Give it one label image.")
        return label_image(field, parts)


def label_image(field: Sample, objects: Sequence[Sample], *, nuclei: bool = False) -> np.ndarray:
    """The objects of a field, or their nuclei, each under the object's number."""
    labels = np.zeros(field.shape, np.min_scalar_type(max((one.object or 1 for one in objects), default=0)))
    for one in objects:
        inside = np.asarray(open_mask(one)) != 0
        if nuclei:
            inside &= one.has_nucleus and np.asarray(open_nucleus(one))
        labels[one.box][inside] = one.object or 1
    return labels


def _renumbered(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids from 0, and the labels as places among them. Given ids may be far apart."""
    ids = np.unique(np.append(labels[labels > 0], labels.dtype.type(0)))
    return ids, np.searchsorted(ids, labels).astype(np.int32)


def _channel(field: Sample, channel: int) -> np.ndarray:
    return read_channels(replace(field, channels=(channel,))).data[0]


def _whole_field(sample: Sample, *, keep_nuclei: bool) -> Sample:
    bare = replace(sample, mask=None, mask_reading=MaskReading(), outline=None, object=None, offset=(0, 0, 0))
    if not keep_nuclei:
        bare = replace(bare, nucleus_mask=None, nucleus_reading=MaskReading())
    shape = open_region(bare).shape
    name = sample.id if sample.object is None else sample.id.rpartition("_o")[0]
    return replace(bare, id=name, shape=shape, voxels=math.prod(shape))


def _cut_out(
    field: Sample, labels: np.ndarray, nuclei: np.ndarray | None
) -> Iterator[tuple[Sample, np.ndarray]]:
    """Each object as the sample that a sheet with this label image would give, and its mask."""
    found = take_inventory(labels, field.id)
    columns = (found.values, found.voxels, *found.crops(field.shape))
    for number, voxels, offset, shape in zip(*(column.tolist() for column in columns), strict=True):
        place = {"object": number, "voxels": voxels, "offset": tuple(offset), "shape": tuple(shape)}
        sample = replace(field, id=f"{field.id}_o{number:04}", **place)
        mask = labels[sample.box] == number
        nucleus = None if nuclei is None else pack_mask(mask & nuclei[sample.box])
        yield replace(sample, outline=pack_mask(mask), nucleus_outline=nucleus), mask


def _pictured(checked: Checked, volume: Volume, labels: np.ndarray) -> Checked:
    sample, box = checked.sample, checked.sample.box
    nuclei = None if volume.nucleus is None else volume.nucleus[box]
    crop = Volume(volume.data[:, *box], labels[box] == sample.object, volume.spacing, nucleus=nuclei)
    caption = f"{sample.object}: {checked.reason}" if checked.reason else str(sample.object)
    picture = outlines.thumbnail(crop, dropped=bool(checked.reason), unit=_unit(sample), caption=caption)
    return replace(checked, picture=picture)


def _is_unclear(field: Sample) -> bool:
    return len(field.channels) > 1 and not field.rgb and dna_channel(field.channel_names) is None


def _anisotropy(field: Sample) -> float | None:
    z, _, x = field.spacing
    return 1.0 if field.shape[0] == 1 else z / x if z and x else None


def _unit(sample: Sample) -> str:
    return "µm" if sample.spacing[2] else "px"
