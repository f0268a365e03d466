"""Betti curves in 2D, from the few pixels at which they change.

The background grows as the threshold falls, a pixel at a time: higher levels first, and equal ones in reading
order. Its enclosed components are the foreground's loops, and its own loops the foreground's components.
The method used in 3D works here too, but takes 3 to 4 times as long.
"""

import numpy as np

from voxlex.core.jit import kernel

# A pixel's code has one bit for each arc of earlier neighbours around it, naming a neighbour in that arc.
_UP, _RIGHT, _DOWN, _LEFT = 1, 2, 4, 8
_SURROUNDED = 16
_LINKED = 17


def plane_curves(levels: np.ndarray, count: int) -> np.ndarray:
    """(2, count) for the YX array of the levels at which pixels enter; those of level `count` never do."""
    width = levels.shape[1] + 2
    framed = np.full((len(levels) + 2, width), count + 1, np.min_scalar_type(count + 1))
    framed[1:-1, 1:-1] = levels
    pixels = framed.ravel()

    # The frame is one component, whose root is its first pixel.
    codes, is_critical = np.full(len(pixels), _LEFT, np.uint8), np.zeros(len(pixels), bool)
    codes[0], codes[-width - 1] = 0, _UP
    _classify(pixels, width, codes[width + 1 : -width - 1], is_critical[width + 1 :])
    critical = is_critical.nonzero()[0]
    heights = pixels[critical]
    order = (count - heights).argsort(kind="stable")
    changes = np.zeros((2, count + 1), np.int64)
    changes[0, count] = 1
    _sweep(codes, width, critical[order], heights[order], changes)
    return changes[:, :0:-1].cumsum(axis=1)[:, ::-1]


@kernel
def _classify(pixels: np.ndarray, width: int, codes: np.ndarray, is_critical: np.ndarray) -> None:
    """A pixel changes no count if its earlier neighbours form one open arc around it."""
    above, row, below = pixels, pixels[width:], pixels[2 * width :]
    for i in range(len(codes)):
        level = row[i + 1]
        up, left = above[i + 1] >= level, row[i] >= level
        right, down = row[i + 2] > level, below[i + 1] > level
        arcs = np.uint8(
            _UP * (up & ~(right & (above[i + 2] >= level)))
            | _RIGHT * (right & ~(down & (below[i + 2] > level)))
            | _DOWN * (down & ~(left & (below[i] > level)))
            | _LEFT * (left & ~(up & (above[i] >= level)))
        )
        codes[i] = arcs | _SURROUNDED * (up & (arcs == 0))
    for i in range(len(codes)):
        arcs = np.uint8(codes[i] & (_SURROUNDED - 1))
        is_critical[i] = (arcs == 0) | (np.uint8(arcs & np.uint8(arcs - 1)) != 0)


@kernel
def _sweep(
    codes: np.ndarray, width: int, critical: np.ndarray, heights: np.ndarray, changes: np.ndarray
) -> None:
    """Add the critical pixels in order, and record their effect on the background's loops and components."""
    steps = np.zeros(_LINKED + 1, np.int64)
    steps[_UP], steps[_RIGHT], steps[_DOWN], steps[_LEFT], steps[_SURROUNDED] = -width, 1, width, -1, -width
    links = np.empty(len(codes), np.int64)
    for k in range(len(critical)):
        pixel, height = critical[k], heights[k]
        arcs = np.int64(codes[pixel])
        if arcs == 0 or arcs == _SURROUNDED:
            changes[0, height] -= arcs != 0
            changes[1, height] += arcs == 0
            continue
        first = -1
        while arcs:
            arc = arcs & -arcs
            arcs -= arc
            root = _root(codes, steps, links, pixel + steps[arc])
            if first < 0:
                first = root
            elif root == first:
                changes[0, height] += 1
            else:
                changes[1, height] -= 1
                first, later = min(first, root), max(first, root)
                codes[later], links[later] = _LINKED, first
        codes[pixel], links[pixel] = _LINKED, first


@kernel
def _root(codes: np.ndarray, steps: np.ndarray, links: np.ndarray, start: int) -> int:
    """Unsigned indices spare Numba's check for negative ones, which would lengthen every step."""
    root, code = start, codes[start]
    while code:
        root = links[np.uint64(root)] if code == _LINKED else root + steps[code]
        code = codes[np.uint64(root)]
    while start != root:
        here = np.uint64(start)
        start = links[here] if codes[here] == _LINKED else start + steps[codes[here]]
        codes[here], links[here] = _LINKED, root
    return root
