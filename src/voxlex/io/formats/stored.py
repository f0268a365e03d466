"""What an adapter says about a scene, and the checks that all adapters share."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from voxlex.core.errors import VoxlexError
from voxlex.core.image import UNKNOWN_SPACING, StatedSpacing

MAX_SIDE = 2**20
MAX_PLANES = 2**22
MAX_VALUES = 2**42
MAX_SCENES = 100_000

Key = tuple[slice, ...]


@dataclass(frozen=True, kw_only=True)
class Stored:
    """One scene, in the file's own order of axes.

    Attributes
    ----------
    axes
        One letter an axis: T, C, Z, Y, X, S for the samples of a pixel, Q where the file does not say.
        Two axes that are both channels are merged, the first varying slowest.
    read
        Takes one non-empty slice an axis, with start, stop and a positive step all given and in range.
        It opens and closes its own handle, so any thread may call it.
    files
        Everything that the scene is read from; empty if that is only the file that was opened.
    """

    axes: str
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Key], np.ndarray]
    spacing: StatedSpacing = UNKNOWN_SPACING
    channels: tuple[str, ...] = ()
    rgb: bool = False
    alpha: bool = False
    name: str = ""
    well: str | None = None
    files: tuple[Path, ...] = ()
    labels: Mapping[str, Path] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class Unreadable(Exception):
    """Why a file is refused, and the fix. `file_errors` puts the file's name in front."""


def incomplete(cause: str) -> Unreadable:
    return Unreadable(f"is incomplete: {cause}. Copy or export it again.")


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises into an error that names the file."""
    try:
        yield
    except VoxlexError:
        raise
    except Unreadable as error:
        raise VoxlexError(f"{path} {error}") from None
    except PermissionError as error:
        raise VoxlexError(f"{path} may not be read. Check its permissions.") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise VoxlexError(
            f"{path} is damaged, or not what its name says ({cause}). Copy or export it again."
        ) from error


def check_size(axes: str, shape: Sequence[int]) -> None:
    """Refuse an empty or absurd shape, before anything is allocated for it."""
    if min(shape) < 1:
        raise incomplete(f"its header gives the shape {tuple(shape)}")
    planes = math.prod(size for axis, size in zip(axes, shape, strict=True) if axis not in "YXS")
    if max(shape) > MAX_SIDE or planes > MAX_PLANES or math.prod(shape) > MAX_VALUES:
        raise Unreadable(
            f"claims the shape {tuple(shape)}. The limits are {MAX_SIDE:,} along an axis, {MAX_PLANES:,} "
            f"planes and {MAX_VALUES:,} values. If the header is right, split the image."
        )


def check_scene_count(count: int) -> None:
    if count > MAX_SCENES:
        raise Unreadable(f"claims {count:,} scenes, and the limit is {MAX_SCENES:,}. Split the file.")


def check_length(path: Path, end: int) -> None:
    """Refuse a file that stops before the last byte that its header points to."""
    size = path.stat().st_size
    if end > size:
        raise incomplete(f"its pixels reach byte {end:,}, but {path.name} has {size:,}")


def indices(part: slice) -> range:
    return range(part.start, part.stop, part.step)


def empty(key: Key, dtype: np.dtype) -> np.ndarray:
    """An array to hold a selection, in native byte order."""
    return np.empty([len(indices(part)) for part in key], dtype.newbyteorder("="))


def gather(key: Key, leading: int, dtype: np.dtype, read_plane: Callable[..., np.ndarray]) -> np.ndarray:
    """Fill a selection by calling `read_plane(*position)` along its leading axes, for the others' part."""
    result = empty(key, dtype)
    planes = result.reshape(-1, *result.shape[leading:])
    for number, position in enumerate(product(*map(indices, key[:leading]))):
        planes[number] = read_plane(*position)
    return result


def split_positions(stored: Stored, names: Sequence[str] = ()) -> list[Stored]:
    """One scene for each place along the axes marked P."""
    if "P" not in stored.axes:
        return [stored]
    check_size(stored.axes, stored.shape)
    places = [axis for axis, letter in enumerate(stored.axes) if letter == "P"]
    sizes = [stored.shape[axis] for axis in places]
    check_scene_count(math.prod(sizes))
    if math.prod(sizes) == 1:
        return [stored]

    def read(position: dict[int, int], key: Key) -> np.ndarray:
        fixed = {axis: slice(index, index + 1, 1) for axis, index in position.items()}
        return stored.read(tuple(fixed.get(axis, part) for axis, part in enumerate(key)))

    shape = tuple(1 if axis in places else size for axis, size in enumerate(stored.shape))
    if len(names) != math.prod(sizes):
        names = [f"{stored.name} position {number}".strip() for number in range(math.prod(sizes))]
    return [
        replace(stored, shape=shape, name=name, read=partial(read, dict(zip(places, position, strict=True))))
        for name, position in zip(names, np.ndindex(*sizes), strict=True)
    ]
