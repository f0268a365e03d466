"""False hits and power of `voxlex screen` over repeated synthetic screens.

Run as `python -m benchmarks.screens [profiles|images]`. Each part takes a few minutes.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from tests.support.screens import simulate_profiles, write_screen
from voxlex.assays.screen.screen import Screen
from voxlex.stats.screening import most_permutations
from voxlex.stats.testing import false_discovery_rate

CONDITIONS = 12
DESIGNS = {
    "3 plates, 8 controls and 1 well a condition on each": {},
    "4 plates, 2 controls and 2 wells": {"plates": 4, "controls": 2, "wells": 2},
    "1 plate, 16 controls and 4 wells": {"plates": 1, "controls": 16, "wells": 4},
    "10 animals, each with every condition": {"plates": 10, "controls": 1, "paired": True},
}
HEADER = [
    "Design",
    "Effects",
    "Screens",
    "Null p ≤ 0.05",
    "False discovery rate",
    "Effects found",
    "First and in order",
]


def score(name, screens, real):
    """One row. In each screen, labels 1 to `real` have falling effects and the rest none."""
    outcomes = []
    for profiles in screens:
        labels, most = range(1, CONDITIONS + 1), most_permutations(CONDITIONS)
        p_values = np.array(
            [profiles.test(label, most_permutations=most, seed=0).p_value for label in labels]
        )
        hits = false_discovery_rate(p_values) <= 0.05
        order = np.argsort([-profiles.squared_distance(label) for label in labels])
        false_share = hits[real:].sum() / max(1, hits.sum())
        found, ordered = hits[:real].sum() / max(1, real), list(order[:real]) == list(range(real))
        outcomes.append([np.mean(p_values[real:] <= 0.05), false_share, found, ordered])
    shares = [f"{share:.1%}" for share in np.mean(outcomes, axis=0)]
    return [name, real, len(outcomes), *shares[:2], *(shares[2:] if real else ["–", "–"])]


def from_profiles():
    for name, design in DESIGNS.items():
        for effects, count in (([], 500), ([9, 6, 3], 200)):
            random, padded = np.random.default_rng(0), effects + [0] * (CONDITIONS - len(effects))
            yield score(
                name, (simulate_profiles(random, padded, **design) for _ in range(count)), len(effects)
            )


def describe_screen(effects, seed):
    # These names sort after the control's.
    named = {
        f"drug {place:02}": effect for place, effect in enumerate(effects + [0] * (CONDITIONS - len(effects)))
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["VOXLEX_CACHE"] = str(folder / "cache")
        return Screen(write_screen(folder, named, seed=seed), {"control": "DMSO", "jobs": 1}).normalised


def from_images():
    for effects, seeds in (([], range(20)), ([1.2, 0.6, 0.3], range(20, 30))):
        screens = (describe_screen(effects, seed) for seed in seeds)
        yield score("Images: 2 plates, 8 controls and 2 wells of 4 cells", screens, len(effects))


if __name__ == "__main__":
    parts = {"profiles": from_profiles, "images": from_images}
    print_table(HEADER, [row for name in sys.argv[1:] or parts for row in parts[name]()])
