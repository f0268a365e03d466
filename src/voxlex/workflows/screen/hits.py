"""What sets the top hits of a screen apart: their words, and maps of typical samples."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from voxlex.classifiers import CLASSIFIERS
from voxlex.model.encoding import Encoding
from voxlex.model.evidence import Evidence
from voxlex.model.model import Model
from voxlex.model.recipe import Recipe
from voxlex.report.elements import Picture
from voxlex.report.screen import Hit
from voxlex.report.style import shorten
from voxlex.workflows.describing import Described
from voxlex.workflows.insights.looks import evenly, for_samples, look_at
from voxlex.workflows.insights.words import word_gallery, word_usage
from voxlex.workflows.mapping import EXAMPLES_PER_CLASS, write_evidence
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.sample_tables import sample_table
from voxlex.workflows.screen.design import ScreenDesign
from voxlex.workflows.screen.tables import HIT

MOST_HITS = 5
SHOWN_WORDS = 3
SHOWN_SAMPLES, SHOWN_CONTROLS = 3, 1
COUNTED_SAMPLES = 100


def explain_hits(
    job: Job,
    described: Described,
    design: ScreenDesign,
    *,
    recipe: Recipe,
    encoding: Encoding,
    vectors: np.ndarray,
    ranking: pd.DataFrame,
) -> list[Hit]:
    """Write the maps, tables/maps.csv and tables/words.csv. Without a hit, the top condition is explained."""
    linear = replace(recipe, classifier=CLASSIFIERS.create("logistic"))
    if not linear.has_maps:
        return []
    names = ranking["label"][ranking["status"] == HIT][:MOST_HITS].tolist() or [ranking["label"][0]]
    explainer = _Explainer(
        job, described, design, linear, encoding, vectors, design.layout.normalise(vectors)
    )
    with job.stage("explain"):
        hits = [explainer.hit(name) for name in names]
    job.write_table("tables/words.csv", pd.concat([hit.words for hit in hits]))
    if recipe.analysis.maps != "none":
        explainer.write_maps(names, every=recipe.analysis.maps == "all")
    return hits


@dataclass(frozen=True, eq=False)
class _Explainer:
    """Scores a sample along a condition's shift: 0 is the mean of its controls, and 1 the condition's."""

    job: Job
    described: Described
    design: ScreenDesign
    recipe: Recipe
    encoding: Encoding
    vectors: np.ndarray
    profiles: np.ndarray

    def hit(self, name: str) -> Hit:
        own, controls = self._samples(name)
        shown = [*self._spread(name, own, SHOWN_SAMPLES), *self._spread(name, controls, SHOWN_CONTROLS)]
        pairs = for_samples(
            self.job, self.described, lambda index: self._pictures(name, index), indices=shown
        )
        return Hit(name, [picture for pair in pairs for picture in pair], *self._words(name))

    def write_maps(self, names: list[str], *, every: bool) -> None:
        chosen = [
            (name, index)
            for name in names
            for samples in self._samples(name)
            for index in (samples.tolist() if every else self._spread(name, samples, EXAMPLES_PER_CLASS))
        ]
        subset = self.described.subset(index for _, index in chosen)
        decisions = np.empty(len(chosen))

        def evidence_of(row: int) -> Evidence:
            evidence = self._evidence(*chosen[row])
            decisions[row] = evidence.decisions[1]
            return evidence

        columns = write_evidence(self.job, subset, evidence_of, mapped=range(len(chosen)))
        results = {"condition": [name for name, _ in chosen], "decision": decisions, **columns}
        self.job.write_table("tables/maps.csv", sample_table(subset, results))

    def _samples(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A condition's samples, and the controls of its batches."""
        layout = self.design.layout
        own = layout.labels == self.design.classes.index(name)
        controls = (layout.labels == layout.control) & layout.shares[:, layout.shares[own].any(axis=0)].any(
            axis=1
        )
        return np.flatnonzero(own[layout.replicate_of_sample]), np.flatnonzero(
            controls[layout.replicate_of_sample]
        )

    def _shift(self, name: str, without: int | None = None) -> np.ndarray:
        """The condition's mean profile, if possible without the group of one sample."""
        layout = self.design.layout
        own = layout.labels == self.design.classes.index(name)
        others = (
            own
            if without is None
            else own & (layout.groups != layout.groups[layout.replicate_of_sample[without]])
        )
        return self.profiles[others if others.any() else own].mean(axis=0)

    def _model(self, name: str, index: int) -> Model:
        layout, shift = self.design.layout, self._shift(name, without=index)
        replicate = layout.replicate_of_sample[index]
        fellows = self.vectors[layout.replicate_of_sample == replicate]
        centre = (
            fellows.mean(axis=0, dtype=np.float64) - self.profiles[replicate]
        )  # The mean of its controls.
        weights = np.outer(shift / (shift @ shift or 1), [0, 1])
        state = {"weights": weights, "bias": -centre @ weights}
        return Model(
            self.recipe, self.described.plan, (self.design.control, name), self.encoding, state, centre, {}
        )

    def _evidence(self, name: str, index: int) -> Evidence:
        return self._model(name, index).evidence(self.described.bags[index])

    def _spread(self, name: str, samples: np.ndarray, count: int) -> list[int]:
        """Samples at even steps from the most changed to the least, so that none is cherry-picked."""
        ranked = samples[np.argsort(-self.vectors[samples] @ self._shift(name), kind="stable")]
        return ranked[evenly(len(ranked), count)].tolist()

    def _pictures(self, name: str, index: int) -> list[Picture]:
        evidence, sample = self._evidence(name, index), self.described.samples[index]
        captions = f"{shorten(str(sample.label))}\n{shorten(sample.id)}", f"score {evidence.decisions[1]:.2f}"
        return look_at(self.described, index).with_map(evidence, captions)

    def _words(self, name: str) -> tuple[pd.DataFrame, list[list[Picture]]]:
        """Each word's share of the squared shift and its use, and patches of the leading words."""
        own, controls = (samples[evenly(len(samples), COUNTED_SAMPLES)] for samples in self._samples(name))
        sides = [self.described.subset(samples.tolist()) for samples in (own, controls)]
        model, squares = self._model(name, own[0]), self._shift(name) ** 2
        rows = []
        for place, fitted in enumerate(self.encoding.blocks):
            if not fitted.block.mappable:
                continue
            words = fitted.block.encoder.feature_words(fitted.codebook)
            shares = np.bincount(words, squares[fitted.columns]) / (squares.sum() or 1)
            uses, typical = zip(
                *(word_usage(self.job, side, model, place, len(shares)) for side in sides), strict=True
            )
            use, control_use = (one.mean(axis=0) for one in uses)
            for word, share in enumerate(shares):
                side = int(control_use[word] > use[word])
                row = (name, fitted.block.name(model.plan), word, share, use[word], control_use[word])
                rows.append((row, (sides[side], model, place, typical[side][word])))
        rows.sort(key=lambda entry: -entry[0][3])
        columns = ["label", "block", "word", "share", "use", "control_use"]
        galleries = [word_gallery(self.job, *source) for _, source in rows[:SHOWN_WORDS]]
        return pd.DataFrame([row for row, _ in rows], columns=columns), galleries
