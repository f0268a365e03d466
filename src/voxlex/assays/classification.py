"""The main assay: the conclusion, and what the model saw, where and in which samples."""

from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.conclusion import Conclusion
from voxlex.assays.experiment import Tables, result
from voxlex.checks.scaling import ScalingCheck
from voxlex.checks.verdict import TECHNICAL
from voxlex.explain import examples, parts
from voxlex.explain.blocks import FeatureBlocks, feature_sets
from voxlex.explain.channels import channel_shares
from voxlex.explain.findings import describe_findings
from voxlex.explain.regions import Regions
from voxlex.explain.timelapse import time_course
from voxlex.explain.vocabulary import Words, study_words
from voxlex.imaging.pictures import Picture, Stack

SHOWN_MISTAKES = 6


class Classification(Conclusion):
    """Every result of `voxlex run`. One that the recipe or the settings do not give is `None` or empty."""

    command = "run"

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

    @result("test")
    def tables(self) -> Tables:
        tables = {
            "predictions": self.predictions,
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
        findings = super().findings
        findings["channel_shares"] = self.channel_shares
        for name, check in {"size_check": self.size_check, "scaling_check": self.scaling_check}.items():
            if check and check.tables:
                findings[name] = check.tables[name].to_dict("records")
        if self.regions:
            findings["blob_threshold"] = self.regions.threshold
            findings["blob_fold_factors"] = self.validation.map_factors
            findings["findings_text"] = describe_findings(self.regions)
        return findings
