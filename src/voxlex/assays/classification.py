"""The main assay: do the conditions differ, where, and how?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.experiment import Tables, result
from voxlex.assays.inspection import open_to_classify
from voxlex.assays.profiling import Profiling
from voxlex.checks.applying import (
    size_and_brightness,
    technical_check,
    technical_check_of_measures,
    technical_pictures,
    technical_summary,
)
from voxlex.checks.beyond import Beyond
from voxlex.checks.finding import Technical
from voxlex.checks.paragraph import results_text
from voxlex.checks.scaling import ScalingCheck
from voxlex.checks.size import SizeCheck
from voxlex.checks.verdict import TECHNICAL, Verdict, judge
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study
from voxlex.core.text import ALPHA
from voxlex.explain import examples, parts
from voxlex.explain.blocks import FeatureBlocks, feature_sets
from voxlex.explain.channels import channel_shares
from voxlex.explain.counted import counted_pictures
from voxlex.explain.differences import Differences, are_plain, contrasts_with, find_control
from voxlex.explain.findings import describe_findings
from voxlex.explain.regions import Regions
from voxlex.explain.timelapse import time_course
from voxlex.explain.vocabulary import Words, study_words
from voxlex.imaging.pictures import Picture, Stack
from voxlex.model.assessing import assess_validation, score_features
from voxlex.model.encoding import Encoding
from voxlex.model.validation import Validation, cross_validate
from voxlex.stats.assessment import Assessment
from voxlex.stats.intervals import balanced_accuracy_interval

SHOWN_MISTAKES = 6
LEAST_SEPARATION = 0.1  # Of a smaller lead over chance, a share is mostly noise.
MOST_PRISM_GROUPS = 1000


class Classification(Profiling):
    """Every result of `voxlex run`. One that the recipe or the settings do not give is `None` or empty."""

    command = "run"

    @result("fit")
    def validation(self) -> Validation:
        return cross_validate(self.described, self.recipe, self.settings)

    @result("fit")
    def encoded(self) -> tuple[Encoding, np.ndarray]:
        return self.validation.final.encoding, self.validation.vectors

    @result("test")
    def assessment(self) -> Assessment:
        values, plain = self.measured.standardised(), are_plain(self.measured.columns)
        return assess_validation(self.validation, [values[:, plain], values[:, ~plain]])

    @result("technical")
    def technical(self) -> Technical | None:
        """Only a difference that the test has found is checked."""
        if self.assessment.outcome != "different":
            return None
        if self.assessment.pattern_p_value <= ALPHA:
            return technical_check(self.described, *self.encoded, self.settings.seed)
        beyond = size_and_brightness(self.described, self.encoded[1], self.settings.seed)
        beyond = replace(beyond, answer="not beyond", p_value=None)
        return replace(technical_check_of_measures(self.measured, self.settings.seed), beyond=beyond)

    @result("test")
    def beyond(self) -> Beyond | None:
        if self.technical:
            return self.technical.beyond
        testable = self.assessment.outcome == "no evidence of a difference"
        return size_and_brightness(self.described, self.encoded[1], self.settings.seed) if testable else None

    @property
    def control(self) -> str:
        """The class that the others are compared with: the user's, one named like a control, or the first."""
        classes = self.study.classes
        return self._class_for("control", self.study) or find_control(classes) or classes[0]

    @result("differences")
    def compared(self) -> Differences:
        """A difference is stated only if the study's own test finds one, or there can be no such test."""
        study, outcome, technical = self.study, self.assessment.outcome, self.technical
        families = None
        if outcome in ("no evidence of a difference", "inconclusive") or (technical and technical.accounted):
            families = []
        elif technical and technical.brightness_only:
            families = ["size", "shape", "brightness"]
        return Differences(
            self.measured.columns,
            contrasts_with(self.control, study.classes, study.labels, study.groups, self.measured.values),
            tested=study.named and not self.assessment.replicates_needed,
            families=families,
            seed=self.settings.seed,
        )

    @result("differences")
    def explained_share(self) -> float | None:
        """The stated measures' accuracy above chance against the model's. Each fold chooses them anew."""
        chance, accuracy = 1 / len(self.study.classes), self.assessment.accuracy
        if self.compared.stated.empty or accuracy.value < chance + LEAST_SEPARATION:
            return None
        scored = score_features(self.measured.standardised(), self.validation, self.compared.chosen_from)
        own = balanced_accuracy_interval(self.study.labels, self.study.groups, scored.argmax(axis=1))
        return float(np.clip((own.value - chance) / (accuracy.value - chance), 0, 1))

    @property
    def results_text(self) -> str:
        return results_text(
            self.judgement,
            self.assessment,
            self.compared,
            study=self.study,
            plan=self.described.plan,
            explained=self.explained_share,
            technical=self.technical,
        )

    @result("pictures")
    def counted_pictures(self) -> dict[int, list[Picture]]:
        return counted_pictures(self.described, self.compared)

    @result("test")
    def judgement(self) -> Verdict:
        also = self.size_check.sentences() if self.size_check else ()
        return judge(
            self.assessment,
            self.study,
            self.described.plan,
            beyond=self.beyond,
            technical=self.technical,
            also=also,
            stated=set(self.compared.stated["family"]),
        )

    @result("pictures")
    def technical_pictures(self) -> list[Picture]:
        return (
            technical_pictures(self.described, self.technical)
            if self.technical and self.technical.cause
            else []
        )

    @result("test")
    def predictions(self) -> pd.DataFrame:
        """One row a sample, scored by the fold's model that never saw its group."""
        return self.described.table({"fold": self.validation.folds, **self.validation.columns()})

    @result("test")
    def mistakes(self) -> pd.DataFrame:
        """The misclassified samples under their rows' numbers, the most confident first."""
        table = self.predictions[["id", "label", "group", "predicted"]]
        table = table.assign(probability=self.validation.probabilities.max(axis=1))
        return table[table["label"] != table["predicted"]].sort_values(
            "probability", ascending=False, kind="stable"
        )

    @result("test")
    def time_course(self) -> pd.DataFrame | None:
        return time_course(self.predictions, self.study.classes)

    @result("channels")
    def channel_shares(self) -> dict[str, float]:
        return channel_shares(self.validation)

    @result("words")
    def words(self) -> Words | None:
        return study_words(self.validation) if self.recipe.has_maps else None

    @result("regions")
    def regions(self) -> Regions | None:
        return (
            Regions(
                self.validation, 1 if self.judgement.outcome == TECHNICAL else self.assessment.pattern_p_value
            )
            if self.recipe.has_maps
            else None
        )

    @result("parts")
    def feature_blocks(self) -> FeatureBlocks | None:
        several = len(feature_sets(self.validation.final)) > 1
        return FeatureBlocks(self.validation, self.assessment) if several else None

    @result("parts")
    def attention(self) -> parts.Attention | None:
        return parts.find_attention(self.validation)

    @result("parts")
    def reconstructions(self) -> dict[str, np.ndarray]:
        return parts.find_reconstructions(self.validation)

    @result("parts")
    def elbows(self) -> pd.DataFrame | None:
        return parts.find_elbows(self.validation)

    @result("checks")
    def size_check(self) -> SizeCheck | None:
        asked = self.settings.size_match or self.settings.size_split is not None
        return SizeCheck(self.validation, self.assessment) if asked else None

    @result("checks")
    def scaling_check(self) -> ScalingCheck | None:
        return (
            ScalingCheck(self.described, self.recipe, self.settings) if self.settings.scaling_check else None
        )

    @result("pictures")
    def galleries(self) -> dict[str, list[Picture]]:
        return examples.class_galleries(self.validation)

    @result("pictures")
    def stacks(self) -> list[Stack]:
        return examples.example_stacks(self.validation) if self.recipe.has_maps else []

    @result("pictures")
    def mistake_pictures(self) -> list[Picture]:
        return examples.pictures_with_maps(self.validation, self.mistakes.index[:SHOWN_MISTAKES])

    @result("pictures")
    def thumbnails(self) -> list[Picture]:
        return [sample.thumbnail for sample in self.regions.measured] if self.regions else super().thumbnails

    @property
    def point_columns(self) -> dict[str, Any]:
        scored = self.validation
        return {
            "predicted": pd.Categorical.from_codes(scored.scores.argmax(axis=1), scored.classes),
            "p_true_class": scored.probabilities[np.arange(len(scored.labels)), scored.labels],
        } | super().point_columns

    @property
    def point_measures(self) -> list[str]:
        return list(dict.fromkeys([*self.compared.stated["measure"][:10], *super().point_measures]))

    @result("test")
    def tables(self) -> Tables:
        names = [*self.compared.stated["measure"], *self.measured.names]
        most = (
            len(names) if len(self.study.group_names) <= MOST_PRISM_GROUPS else len(self.compared.stated) + 1
        )
        tables = {
            "measure_tests": self.compared.table.drop(columns="place"),
            "prism": self.measured.by_replicate(
                list(dict.fromkeys(names[:most])), [self.control, *self.compared.contrasts]
            ),
            "predictions": self.predictions,
            **self.assessment.tables(self.study.group_names),
            "mistakes": self.mistakes,
            "time_course": self.time_course,
            "channels": pd.DataFrame(self.channel_shares.items(), columns=["channel", "share"])
            if self.channel_shares
            else None,
            "words": self.words and self.words.table,
            "attention": self.attention and self.attention.table,
            "elbow": self.elbows,
        }
        for part in (self.regions, self.feature_blocks, self.size_check, self.scaling_check):
            tables |= part.tables if part else {}
        return super().tables | {name: table for name, table in tables.items() if table is not None}

    @property
    def findings(self) -> dict[str, Any]:
        findings = self.judgement.summary() | self.assessment.summary() | super().findings
        findings |= {"results_text": self.results_text, "control": self.control}
        findings |= {"differences": self.compared.summary(), "explained_share": self.explained_share}
        findings["technical"] = technical_summary(self.described, self.technical)
        findings["beyond_size_and_brightness"] = self.technical and self.technical.beyond.answer
        findings["channel_shares"] = self.channel_shares
        for name, check in {"size_check": self.size_check, "scaling_check": self.scaling_check}.items():
            if check and check.tables:
                findings[name] = check.tables[name].to_dict("records")
        if self.regions:
            findings["blob_threshold"] = self.regions.threshold
            findings["blob_fold_factors"] = self.validation.map_factors
            findings["findings_text"] = describe_findings(self.regions)
        return findings

    def _open(self, input: Any) -> Study:
        study = open_to_classify(input, self.settings)
        for option in ("size_split", "control"):
            self._class_for(option, study)
        return study

    def _class_for(self, option: str, study: Study) -> str | None:
        name = study.class_named(getattr(self.settings, option))
        if name not in (None, *study.classes):
            raise VoxlexError(
                f"--{option.replace('_', '-')} names '{name}', which is not a class. Give one of: "
                f"{some_of(study.classes, most=20)}."
            )
        return name
