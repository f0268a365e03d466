"""A saved model on new images."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.experiment import Experiment, Tables, result
from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.explain.examples import EXAMPLES_A_CLASS, class_galleries, pictures_with_maps
from voxlex.features.describing import Described, describe_study
from voxlex.imaging.pictures import Picture
from voxlex.model.model import Model
from voxlex.model.scored import Scored
from voxlex.settings import Settings
from voxlex.study.objects import Objects, segment_study
from voxlex.study.opening import open_study
from voxlex.study.planning import follow_plan

SAME_SAMPLE = 0.002


class Prediction(Experiment):
    command = "predict"

    def __init__(self, model: Model, input: Any, options: Mapping[str, Any]) -> None:
        self.model = model
        super().__init__(input, {**options, "maps": options.get("maps") or "all"}, model.recipe)

    @result("segment")
    def objects(self) -> Objects | None:
        rules = self.model.settings.but(exclude=())
        return segment_study(self.opened, rules, self.executor) if self._has_fields(self.opened) else None

    @result("classify")
    def classified(self) -> tuple[Scored, np.ndarray]:
        """The samples' scores, and their novelty: above 1, a sample is unlike anything in training."""
        outcomes = self.executor.map(self.model.classify, self.described.bags, "Classifying")
        scores, novelty = map(np.array, zip(*outcomes, strict=True))
        return Scored(self.described, [self.model], np.zeros(len(scores), int), scores), novelty

    @result("classify")
    def predictions(self) -> pd.DataFrame:
        scored, novelty = self.classified
        # A model that keeps no marks still knows a sample that lies exactly on one of its own.
        known = np.isin(self.described.marks, self.model.familiar.get("marks", [])).any(axis=1)
        known |= novelty < SAME_SAMPLE
        return self.described.table(
            {
                "fold": np.nan,
                **scored.columns(),
                "novelty": novelty,
                "unfamiliar": novelty > 1,
                "in_training": known,
            }
        )

    @result("pictures")
    def galleries(self) -> dict[str, list[Picture]]:
        """Samples of each predicted class, from more to less sure, and the most unfamiliar ones."""
        scored, novelty = self.classified
        galleries = {f"Predicted as {name}": pictures for name, pictures in class_galleries(scored).items()}
        strangest = np.argsort(-novelty, kind="stable")[: min(EXAMPLES_A_CLASS, (novelty > 1).sum())]
        return galleries | (
            {"The most unfamiliar": pictures_with_maps(scored, strangest)} if len(strangest) else {}
        )

    @cached_property
    def study(self) -> Study:
        return self.described.study.revised(notes=filter(None, [self.training_note]))

    @property
    def training_note(self) -> str:
        seen = self.predictions["in_training"]
        return bool(seen.any()) * (
            f"The model was trained on {seen.sum():,} of these {len(seen):,} samples, so their scores are no "
            "test of it. The run's own predictions.csv has their out-of-fold scores."
        )

    @property
    def tables(self) -> Tables:
        return super().tables | {"predictions": self.predictions}

    @property
    def findings(self) -> dict[str, Any]:
        counts = self.predictions["predicted"].value_counts()
        return {
            "classes": self.model.classes,
            "recipe": self.recipe.name,
            "predicted": {name: int(counts.get(name, 0)) for name in self.model.classes},
            "unfamiliar": self.predictions["id"][self.predictions["unfamiliar"]].tolist(),
            "n_in_training": int(self.predictions["in_training"].sum()),
        }

    def _has_fields(self, study: Study) -> bool:
        """A model of objects that `run --segment` found takes whole fields too."""
        trained = self.model.settings
        if trained.segment and (trained.method, trained.region) == ("given", "cell"):
            return not any(sample.has_nucleus for sample in study.samples)  # Its labels are only the seeds.
        return trained.segment and not any(sample.masked for sample in study.samples)

    def _open(self, input: Any) -> Study:
        """Read the input as the model's own study was read, unless the user or the files say otherwise."""
        asked, trained = self.settings, self.model.settings
        if asked.mask_value is None:
            asked = asked.but(mask_value=trained.mask_value)
        # Axes given by hand would override a file that states its own, so they are the last resort.
        channels = asked.channels or trained.channels
        attempts = [
            (channels, asked.axes),
            (asked.channels, asked.axes),
            (channels, asked.axes or trained.axes),
        ]
        first, *others = (
            asked.but(channels=channels, axes=axes) for channels, axes in dict.fromkeys(attempts)
        )
        try:
            return self._open_with(input, first)
        except VoxlexError:
            for settings in others:
                with suppress(VoxlexError):
                    return self._open_with(input, settings)
            raise

    def _open_with(self, input: Any, settings: Settings) -> Study:
        study = open_study(input, settings, labelled=False)
        plan = replace(self.model.plan, masked=False) if self._has_fields(study) else self.model.plan
        return follow_plan(study, plan, chosen_channels=bool(self.settings.channels))

    def _plan(self, study: Study) -> tuple[Study, Plan]:
        return study, self.model.plan

    def _describe(self, study: Study, plan: Plan) -> Described:
        return describe_study(study, plan, self.model.sources, self.executor)
