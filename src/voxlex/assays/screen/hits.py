"""What sets the top hits of a screen apart: their words, and maps of typical samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from voxlex.assays.experiment import Experiment
from voxlex.checks.applying import technical_check
from voxlex.checks.finding import Technical
from voxlex.classifiers import CLASSIFIERS
from voxlex.explain.differences import Contrast
from voxlex.explain.examples import MAPS_A_CLASS, choose_examples, evenly, pictures_with_maps
from voxlex.explain.vocabulary import word_gallery, word_usage
from voxlex.features.describing import Described
from voxlex.imaging.pictures import Picture
from voxlex.model.model import Model
from voxlex.model.scored import Scored
from voxlex.stats.design import means_by
from voxlex.stats.screening import Profiles

SHOWN_WORDS = 3
SHOWN_SAMPLES, SHOWN_CONTROLS = 3, 1
COUNTED_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Hit:
    """`words` is ordered by share of the distance, and `galleries` shows the first few of them."""

    label: str
    maps: Sequence[Picture]
    words: pd.DataFrame
    galleries: Sequence[Sequence[Picture]]


class Shifts:
    """Scores samples along a condition's shift: 0 is the mean of their controls, and 1 the condition's."""

    def __init__(self, screen: Experiment, profiles: Profiles) -> None:
        self.described, self.settings, self.profiles = screen.described, screen.settings, profiles
        self.encoding, self.vectors = screen.encoded
        self.recipe = replace(screen.recipe, classifier=CLASSIFIERS.create("logistic"))
        self.classes, self.layout = screen.described.study.classes, profiles.layout

    def of(self, name: str, without: int | None = None) -> np.ndarray:
        """The condition's mean profile, if possible without one group."""
        own = self.profiles.members(self.classes.index(name))
        others = own[self.layout.groups[own] != without]
        return self.profiles.vectors[others if len(others) else own].mean(axis=0)

    def explain(self, name: str) -> Hit:
        shown = [*self._examples(name, SHOWN_SAMPLES)[0], *self._examples(name, SHOWN_CONTROLS)[1]]
        scored = self._score([(name, index) for index in shown])
        maps = pictures_with_maps(scored, range(len(shown)), lambda row: f"score {scored.scores[row, 1]:.2f}")
        return Hit(name, maps, *self._words(name))

    def check(self, name: str) -> tuple[Described, Technical]:
        """The technical check of a condition against its controls, each sample less its own batch's."""
        rows, _, groups = self._pair(name)
        pair = self.described.subset(rows)
        regrouped = (replace(one, group=str(group)) for one, group in zip(pair.samples, groups, strict=True))
        pair = pair.of(pair.study.revised(regrouped))
        replicates, of_sample = np.unique(self.layout.replicate_of_sample[rows], return_inverse=True)
        drift = means_by(self.vectors[rows], of_sample) - self.profiles.vectors[replicates]
        vectors = self.vectors[rows] - drift.astype(np.float32)[of_sample]
        return pair, technical_check(pair, self.encoding, vectors, self.settings.seed)

    def contrast(self, name: str, values: np.ndarray) -> Contrast:
        """Measures (samples, columns) of a condition and its controls, with their batches at one level."""
        (rows, treated, groups), layout = self._pair(name), self.layout
        replicates, of_sample = np.unique(layout.replicate_of_sample[rows], return_inverse=True)
        # Groups that hold their own controls are compared in pairs, which needs no levelling.
        shares = np.ones((len(replicates), 1)) if layout.paired else layout.shares[replicates]
        shares = shares[:, shares.any(axis=0)]
        means = pd.DataFrame(values[rows]).groupby(of_sample).mean()
        terms = np.column_stack([means_by(treated, of_sample), shares])
        drift = shares @ np.linalg.lstsq(terms, means.fillna(means.mean()).fillna(0))[0][1:]
        levelled = (
            values[rows] - (drift - drift.mean(axis=0))[of_sample] if shares.shape[1] > 1 else values[rows]
        )
        return Contrast(name, self.classes[layout.control], rows, treated, groups, levelled, shares.shape[1])

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The samples of a condition and its controls, which are the condition's, and their groups."""
        own, controls = self._samples(name)
        rows = np.union1d(own, controls)
        return rows, np.isin(rows, own), self.layout.groups[self.layout.replicate_of_sample[rows]]

    def mapped(self, names: Sequence[str], *, every: bool) -> tuple[Scored, pd.DataFrame]:
        """Samples of these conditions and of their controls, with a row for each."""
        count = len(self.vectors) if every else MAPS_A_CLASS
        chosen = [(name, index) for name in names for side in self._examples(name, count) for index in side]
        scored = self._score(chosen)
        columns = {
            key: value
            for key, value in scored.columns().items()
            if key in ("decision", "baseline", "unmapped", "map")
        }
        return scored, scored.described.table({"condition": [name for name, _ in chosen], **columns})

    def _samples(self, name: str) -> list[np.ndarray]:
        """A condition's samples, and the controls of its batches."""
        layout = self.layout
        own = layout.labels == self.classes.index(name)
        alongside = layout.shares[:, layout.shares[own].any(axis=0)].any(axis=1)
        sides = own, alongside & (layout.labels == layout.control)
        return [np.flatnonzero(side[layout.replicate_of_sample]) for side in sides]

    def _examples(self, name: str, count: int) -> list[np.ndarray]:
        """Of both sides, samples from the most changed to the least."""
        shift = self.of(name)
        return [
            side[choose_examples(self.vectors[side] @ shift, 0 * side, count)[0]]
            for side in self._samples(name)
        ]

    def _score(self, chosen: Sequence[tuple[str, int]]) -> Scored:
        """Each sample by a model of its condition that leaves out its group."""
        keys = [(name, self.layout.replicate_of_sample[index]) for name, index in chosen]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        models, folds = [self._model(*key) for key in places], np.array([places[key] for key in keys])
        indices = [index for _, index in chosen]
        scores = [
            models[fold].scores(self.vectors[[index]])[0] for fold, index in zip(folds, indices, strict=True)
        ]
        return Scored(self.described.subset(indices), models, folds, np.array(scores))

    def _model(self, name: str, replicate: int) -> Model:
        layout, shift = self.layout, self.of(name, without=self.layout.groups[replicate])
        fellows = self.vectors[layout.replicate_of_sample == replicate]
        controls = fellows.mean(axis=0, dtype=np.float64) - self.profiles.vectors[replicate]
        weights = np.outer(shift / (shift @ shift or 1), [0, 1])
        state, classes = (
            {"weights": weights, "bias": -controls @ weights},
            (self.classes[layout.control], name),
        )
        return Model(
            self.recipe, self.settings, self.described.plan, classes, self.encoding, state, controls, {}
        )

    def _words(self, name: str) -> tuple[pd.DataFrame, list[list[Picture]]]:
        """Each word's share of the squared shift and its use, and patches of the leading words."""
        sides = [
            self.described.subset(side[evenly(len(side), COUNTED_SAMPLES)]) for side in self._samples(name)
        ]
        squares, rows = self.of(name) ** 2, []
        for fitted in (fitted for fitted in self.encoding.blocks if fitted.block.mappable):
            uses, typical = zip(*(word_usage(side, fitted) for side in sides), strict=True)
            use, control_use = (one.mean(axis=0) for one in uses)
            for word, share in enumerate(
                np.bincount(fitted.words, squares[fitted.columns]) / (squares.sum() or 1)
            ):
                side = int(control_use[word] > use[word])
                row = (
                    name,
                    fitted.block.name(self.described.plan),
                    word,
                    share,
                    use[word],
                    control_use[word],
                )
                rows.append((row, (sides[side], fitted, typical[side][word])))
        rows.sort(key=lambda entry: -entry[0][3])
        table = pd.DataFrame(
            [row for row, _ in rows], columns=["label", "block", "word", "share", "use", "control_use"]
        )
        return table, [word_gallery(*source) for _, source in rows[:SHOWN_WORDS]]
