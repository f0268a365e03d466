"""What the technical check found, and how to say it."""

from collections.abc import Sequence
from dataclasses import dataclass

from voxlex.checks.beyond import Beyond, Shift
from voxlex.core.text import ALPHA, p_text

_ACQUIRE = "Image the conditions in one session, with the same"
_EXPORT = "Analyse the microscope's original files"
# What one class has more of, and what to do about it.
CAUSES = {
    "blur": ("is more blurred", f"{_ACQUIRE} objective and focus, and smooth or resample all alike or none"),
    "sharpening": ("is sharpened", "Sharpen or deconvolve all images alike, or none"),
    "noise": ("is noisier", f"{_ACQUIRE} exposure, gain and averaging, and denoise all alike or none"),
    "exposure": ("is dimmer, and so noisier", "Check that the exposure, light and gain were the same"),
    "clipping": ("has more saturated pixels", f"{_ACQUIRE} exposure, low enough to saturate nothing"),
    "background": (
        "has had more background subtracted",
        "Subtract the background alike in all images, or in none",
    ),
    "shading": ("is lit differently across the image", "Apply a flat-field correction to all images"),
    "contrast": ("has had its dim values raised, as by a gamma curve", f"{_EXPORT}, without display curves"),
    "compression": ("has more JPEG compression", f"{_EXPORT}, without lossy compression"),
    "bit depth": ("has fewer grey levels", f"{_EXPORT}, at one bit depth"),
    "stripes": ("has more stripes", f"{_ACQUIRE} detector and scan settings"),
    "hot pixels": ("has more hot or dead pixels", f"{_ACQUIRE} camera and pixel correction"),
    "mask": ("has looser masks", "Make all masks in the same way, with the same settings"),
}


@dataclass(frozen=True)
class Technical:
    """Whether the way the images were taken could have made the difference.

    Attributes
    ----------
    accounted
        Whether it could, so that the verdict is "possibly technical". It is false if `brightness_only`.
    pair, examples
        The two classes that differ most, which were probed, and a typical sample of each.
    share
        How much of the squared distance between them the probes reproduce, from 0 to 1.
    cause, affected
        A key of `CAUSES` and the class that has more of it, or `None` if the share is small.
    measures
        The acquisition measures that go with the label.
    recorded
        What the files say that goes with the label, with each class's commonest value.
    left_p_value
        Of the classes, once the probes' directions are removed.
    other_pair
        Two classes that differ in another way, although `pair` is accounted for.
    brightness_only
        Whether a dimmer class's noise accounts for the pattern: "different", in nothing but brightness.
    beyond
        The answer on size and brightness, in agreement with all this.
    """

    accounted: bool
    pair: tuple[int, int]
    examples: tuple[int, int]
    share: float
    cause: str | None
    affected: int | None
    measures: tuple[Shift, ...]
    recorded: dict[str, tuple[str, ...]]
    left_p_value: float
    other_pair: tuple[int, int] | None
    brightness_only: bool
    beyond: Beyond

    @property
    def left_share(self) -> float:
        return 1 - self.share

    def sentences(self, classes: Sequence[str], channels: Sequence[str]) -> list[str]:
        def both(pair: tuple[int, int]) -> str:
            return f"'{classes[pair[0]]}' and '{classes[pair[1]]}'"

        between = f" between {both(self.pair)}" * (len(classes) > 2)
        difference = f"the difference in pattern{between}"
        files = [
            f"The {name} goes with the condition: "
            + ", ".join(f"{value} in '{label}'" for value, label in zip(values, classes, strict=True))
            + "."
            for name, values in self.recorded.items()
        ]
        if self.cause is None or self.affected is None:
            return [
                "Blur, noise, saturation, compression and the other imaging artefacts that were tried do not "
                f"account for the difference{between}: added to the images, they reproduce {self.share:.0%} "
                "of it.",
                *files,
            ]
        state, remedy = CAUSES[self.cause]
        affected, other = classes[self.affected], classes[sum(self.pair) - self.affected]
        looks = f"beside '{other}', '{affected}' looks as if it {state}"
        reproduced = f"Artefacts added to the images reproduce {self.share:.0%} of {difference}."
        measured = [f"The measured {shift.describe(classes, channels)}." for shift in self.measures[:1]]
        left = (
            f"{self.left_share:.0%} is left, with {p_text(self.left_p_value)} once the artefacts are removed"
        )
        doubt = [f"{left}; an imperfect imitation can leave that much, and so can biology."]
        doubt *= self.left_p_value <= ALPHA
        if self.brightness_only:
            return [
                f"'{affected}' is dimmer than '{other}', and the extra noise of a dimmer image reproduces "
                f"{self.share:.0%} of {difference}, so no pattern is claimed beyond the brightness.",
                *doubt,
                "Less of the stained molecule and a shorter exposure give the same pixels.",
                f"{remedy}: if so, the amount of stain differs.",
                *files,
            ]
        if self.accounted:
            return [
                f"The difference may come from how the images were taken: {looks}.",
                *measured,
                reproduced,
                *doubt,
                *files,
                f"{remedy}; then compare them again.",
            ]
        if self.other_pair:
            left = f"They do not account for the difference between {both(self.other_pair)}"
        return [
            f"Part of the difference may be technical: {looks}.",
            *measured,
            reproduced,
            f"{left}.",
            *files,
        ]
