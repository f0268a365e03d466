"""Is the first difference stated the one that was planted? `python -m benchmarks.differences`

Real cells of one class are split at random into 6 against 6 groups, and one half is changed.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.filters import threshold_otsu

import voxlex
from benchmarks import plants
from benchmarks.timing import DATA, print_table
from voxlex.core.image import Image
from voxlex.explain.differences import Differences, contrasts_with

GROUPS, CELLS = 6, 96
ANY_STAIN = (plants.brighter, plants.dimmer, plants.spots, plants.fibres)
MASKED = (plants.larger, plants.longer, plants.to_the_rim, plants.to_the_centre)
FILLED = (plants.holes, plants.smoother)
# For each set: its class, and the plants with their channels.
SETS = {
    "embryo-nuclei": ("7-17_nuclei", [(plant, 0) for plant in ANY_STAIN + MASKED + FILLED]),
    "nuclei-2d": ("fluorescence", [(plant, 0) for plant in ANY_STAIN + MASKED + FILLED]),
    "hela3d": ("endosome", [(plant, 0) for plant in ANY_STAIN + MASKED]),
    "cycloheximide": (
        "DMSO",
        [(plant, channel) for plant in ANY_STAIN for channel in range(3)]
        + [(plants.holes, 0), (plants.holes, 2), (plants.together, 2)]
        + [(plants.into_the_nucleus, 1), (plants.into_the_nucleus, 2)],
    ),
    "translocation": (
        "negative",
        [(plant, channel) for plant in ANY_STAIN for channel in range(2)]
        + [(plants.into_the_nucleus, 1), (plants.together, 1)],
    ),
}


class Cell(NamedTuple):
    image: np.ndarray
    region: np.ndarray
    masked: bool
    source: Image


@cache
def cells_of(name):
    folder, cells = DATA / "data" / name, []
    sheet = pd.read_csv(folder / "samples.csv").rename(columns={"kind": "label"})
    if "microscope" in sheet:
        sheet = sheet[sheet.microscope == sheet.microscope.mode()[0]]
    for row in sheet[sheet.label == SETS[name][0]].to_dict("records"):
        source = voxlex.read_image(folder / row["path"])
        image = np.asarray(source.data[0], np.float32)
        if "mask" in row:
            cells.append(Cell(image, voxlex.read_image(folder / row["mask"]).data[0, 0] > 0, True, source))
        elif "objects" in row:
            objects = np.asarray(voxlex.read_image(folder / row["objects"]).data[0, 0]).astype(int)
            cells += [Cell(*crop, True, source) for crop in _crops(image[:1], objects)][:8]
        elif name == "translocation":
            tiles = [image[::-1, :, y : y + 160, x : x + 160] for y in (0, 160, 320) for x in (0, 160, 320)]
            cells += [Cell(tile, _bright(tile), False, source) for tile in tiles]
        else:
            cells.append(Cell(image, _bright(image), False, source))
    return [cells[at] for at in np.random.default_rng(0).permutation(len(cells))[:CELLS]]


def _crops(image, objects):
    """Whole nuclei that are large enough to hold a structure."""
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        if box and 400 < (objects[box] == number).sum() < 1500 and min(box[1].start, box[2].start) >= 6:
            rows, columns = (slice(span.start - 6, span.stop + 6) for span in box[1:])
            yield image[..., rows, columns], objects[:, rows, columns] == number


def _bright(image):
    level = sum(ndimage.gaussian_filter(channel, (0, 2, 2)) / channel.mean() for channel in image)
    return level > threshold_otsu(level.ravel())


def planted(name, plant, channel):
    rng = np.random.default_rng(1)
    changed = ((cell, *plant(cell.image, cell.region, channel, rng)) for cell in cells_of(name))
    return [cell._replace(image=image.round(), region=region) for cell, image, region in changed]


def sides_of(name, plant, channel):
    """The same cells as controls, and changed."""
    before = plants.apart if plant is plants.together else plants.nothing
    return planted(name, before, channel), planted(name, plant, channel)


def analysis_of(name, cells, labels, groups):
    source = cells[0].source
    names = source.channels[::-1] if name == "translocation" else source.channels[: len(cells[0].image)]
    images = [Image(cell.image[None], spacing=source.spacing, channels=names) for cell in cells]
    masks = [cell.region for cell in cells] if cells[0].masked else None
    return voxlex.analyse(
        images, labels=labels, groups=groups, masks=masks, control="control", jobs=1, folds=3
    )


def split(count, rng):
    """Which cells are drawn, whether each is changed, and its group."""
    drawn = rng.permutation(count)[: count // (2 * GROUPS) * 2 * GROUPS]
    groups = np.arange(len(drawn)) % (2 * GROUPS)
    return drawn, groups >= GROUPS, groups


def is_right(first, column, plant, channel_name):
    family, directions = plants.TRUTHS[plant]
    direction = directions.get(column.measure, directions.get("", "neither"))
    in_channel = family in ("size", "shape") or channel_name in column.channels
    return column.family == family and in_channel and direction in (None, first["direction"])


def measure(name, plant, channel):
    """The columns, the channel's name, and the values (2, cells, columns) before and after."""
    before, after = sides_of(name, plant, channel)
    both, count = before + after, len(before)
    analysis = analysis_of(name, both, ["control"] * count + ["changed"] * count, range(2 * count))
    measured, channels = analysis.measured, analysis.described.plan.channels
    return measured.columns, channels[channel], measured.values.reshape(2, count, -1)


def judge_splits(columns, channel_name, values, plant, *, splits, seed):
    """A row a split. The study's own test is left out, and would only make null splits more silent."""
    before, after = (pd.DataFrame(side).mean().to_numpy() for side in values)
    rng, truth, rows = np.random.default_rng(seed), after - before, []

    def stated(drawn_values, changed, groups):
        contrasts = contrasts_with("control", ["control", "changed"], changed * 1, groups, drawn_values)
        return Differences(columns, contrasts).stated

    for _ in range(splits):
        drawn, changed, groups = split(values.shape[1], rng)
        found = stated(values[changed * 1, drawn], changed, groups)
        first = None if found.empty else found.iloc[0]
        covered = (found.low <= truth[found.place]) & (truth[found.place] <= found.high)
        rows.append(
            {
                "right": first is not None and is_right(first, columns[first.place], plant, channel_name),
                "first": "nothing" if first is None else f"{first.direction} {first.measure}",
                "stated": len(found),
                "covered": covered.sum(),
                "null": not stated(values[0, drawn], changed, groups).empty,
            }
        )
    return pd.DataFrame(rows)


def judge_run(name, plant, channel, seed):
    """One whole run, with the study's test and the technical check."""
    sides = sides_of(name, plant, channel)
    drawn, changed, groups = split(len(sides[0]), np.random.default_rng(seed))
    cells = [sides[side][at] for side, at in zip(changed.tolist(), drawn, strict=True)]
    analysis = analysis_of(name, cells, np.where(changed, "changed", "control"), groups)
    found, channel_name = analysis.compared.stated, analysis.described.plan.channels[channel]
    if found.empty:
        return analysis.verdict
    first = found.iloc[0]
    right = is_right(first, analysis.measured.columns[first.place], plant, channel_name)
    return "right" if right else f"{first.direction} {first.measure}"


def judge(task, splits, seed):
    name, plant, channel = task
    seed = [seed, SETS[name][1].index(task[1:])]
    rows = judge_splits(*measure(*task), plant, splits=splits, seed=seed)
    title = f"{plant.__name__.replace('_', ' ')}, channel {channel + 1}"
    return rows.assign(set=name, family=plants.TRUTHS[plant][0], plant=title, run=judge_run(*task, seed))


def scores(rows):
    runs = rows.drop_duplicates(["set", "plant"]).run
    return [
        f"{rows.right.mean():.0%} of {len(rows):,}",
        f"{(runs == 'right').sum()} of {len(runs)}",
        f"{rows.covered.sum() / rows.stated.sum():.1%}",
        f"{rows.null.mean():.1%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tasks = [(name, *plant) for name in options.sets for plant in SETS[name][1]]
    with ProcessPoolExecutor(2) as pool:
        rows = pd.concat(pool.map(partial(judge, splits=options.splits, seed=options.seed), tasks))
    header = ["First is right", "In whole runs", "Intervals cover", "Null splits with a statement"]
    for key in ("set", "family"):
        table = [[f"`{name}`", *scores(own)] for name, own in rows.groupby(key, sort=False)]
        print_table([key.capitalize(), *header], [*table, ["All", *scores(rows)]])
        print()
    misses = [
        [*key, f"{own.right.mean():.0%}", ", ".join(own["first"][~own.right].mode()[:1]), own.run.iloc[0]]
        for key, own in rows.groupby(["set", "plant"], sort=False)
        if own.right.mean() < 0.9 or own.run.iloc[0] != "right"
    ]
    print_table(["Set", "Plant", "Right", "Commonest instead", "Whole run"], misses)


if __name__ == "__main__":
    main()
