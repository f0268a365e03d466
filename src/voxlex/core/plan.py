"""What all samples of a study share."""

from dataclasses import dataclass

from voxlex.core.image import Shape, Spacing


@dataclass(frozen=True)
class Plan:
    """Fixed without labels before any image is described. It is part of the cache key and of the model.

    Sizes are rounded coarsely, so that adding a few images seldom changes the plan.

    Attributes
    ----------
    channels
        One name a channel; its number, from "1", where the files give none.
    rgb
        Whether the channels are red, green and blue.
    volumetric
        Whether the samples are more than one plane deep.
    calibrated
        Whether lengths are in µm. If not, they are in voxels along x.
    spacing
        The common grid (z, y, x): on each axis, the study's coarsest voxel size.
    object_size
        The diameter of a disc or ball as large as the median sample's mask, or its image if it has none.
    shape
        A typical sample's image on the common grid, for parts that need one size for all.
    masked
        Whether the samples have masks.
    intensity_range
        Holds the study's intensities; (0, 255) for 8-bit pictures. It is measured only for descriptors that
        set `needs_intensity_range`.
    nucleus_masks
        Whether samples come with the mask of their nucleus.
    """

    channels: tuple[str, ...] = ("1",)
    rgb: bool = False
    volumetric: bool = True
    calibrated: bool = False
    spacing: Spacing = (1.0, 1.0, 1.0)
    object_size: float = 64.0
    shape: Shape = (64, 64, 64)
    masked: bool = False
    intensity_range: tuple[float, float] = (0.0, 255.0)
    nucleus_masks: bool = False

    @property
    def channel_labels(self) -> tuple[str, ...]:
        """What to call the channels in a report."""
        return ("red", "green", "blue") if self.rgb and len(self.channels) == 3 else self.channels

    @property
    def noun(self) -> str:
        """What to call a sample in a sentence."""
        return "cell" if self.masked else "image"

    @property
    def unit(self) -> str:
        return "µm" if self.calibrated else "px"

    @property
    def size_unit(self) -> str:
        return self.unit + ("³" if self.volumetric else "²")

    @property
    def axes(self) -> slice:
        """Picks from (z, y, x) the axes that the samples extend along."""
        return slice(0 if self.volumetric else 1, None)
