"""A run's report, section by section. Whatever fails here becomes a note, and the run goes on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from voxlex.explain.embedding import embed
from voxlex.report.clusters import cluster_elements
from voxlex.report.elements import Downloads, Element, Section
from voxlex.report.page import guarded_section, write_report
from voxlex.report.run.examples import map_elements, mistake_elements, sample_elements
from voxlex.report.run.findings import describe_findings
from voxlex.report.run.methods import FILES, methods_elements
from voxlex.report.run.regions import Regions, blob_elements, texture_elements
from voxlex.report.run.scores import channel_elements, score_elements, verdict_elements
from voxlex.report.run.words import word_elements
from voxlex.stats.assessment import Assessment
from voxlex.stats.clusters import find_clusters
from voxlex.workflows.insights.embedding import show_embedding
from voxlex.workflows.insights.examples import (
    blob_pictures,
    confident_mistakes,
    example_pictures,
    example_stacks,
)
from voxlex.workflows.insights.regions import study_regions
from voxlex.workflows.insights.scores import replicate_table, write_score_tables
from voxlex.workflows.insights.words import study_words
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation


@dataclass(eq=False)
class RunReport:
    """Measures what the report shows, and writes it.

    Attributes
    ----------
    shares
        Each channel's share of the evidence.
    findings
        What was found on the way, for summary.json.
    """

    job: Job
    validation: Validation
    assessment: Assessment
    shares: Mapping[str, float]
    findings: dict[str, Any] = field(default_factory=dict)
    regions: Regions | None = None

    def write(self, title: str, checks: Sequence[Section]) -> None:
        """`checks` are further sections, which follow the textures. An empty `title` names the classes."""
        described, recipe, design = self.validation.described, self.validation.recipe, self.validation.design
        # First, since the verdict and the embedding use what measuring the maps finds.
        measured = (
            {"Words": self._words, "Blobs": self._blobs, "Textures": self._textures}
            if recipe.has_maps
            else {}
        )
        explanations = [guarded_section(*entry) for entry in measured.items()]
        sections = [
            guarded_section("Verdict", self._verdict),
            guarded_section("Scores", self._scores),
            guarded_section("Channels", self._channels),
            guarded_section("Embedding", self._embedding),
            guarded_section("Maps" if recipe.has_maps else "Examples", self._maps),
            *explanations,
            *checks,
            guarded_section("Mistakes", self._mistakes),
            guarded_section("Samples", lambda: sample_elements(described.study, described.flags)),
            guarded_section("Methods", self._methods),
            guarded_section("Downloads", self._downloads),
        ]
        counts = f"{len(described.samples):,} samples in {len(design.group_names):,} replicates"
        subject = f"Comparison of {len(design.classes)} conditions"
        if len(design.classes) == 2:
            subject = " against ".join(design.classes)
        with self.job.stage("report"):
            write_report(
                self.job.folder, title or subject, sections, subtitle=f"{counts} · recipe {recipe.name}"
            )

    def _verdict(self) -> list[Element]:
        notes = self.validation.described.study.notes
        skipped = len(self.validation.described.study.skipped)
        if skipped:
            notes += (
                f"{skipped:,} {'sample was' if skipped == 1 else 'samples were'} skipped: see Samples.",
            )
        return verdict_elements(self.assessment, findings=self.findings.get("findings_text", ""), notes=notes)

    def _scores(self) -> list[Element]:
        design = self.validation.design
        replicates = replicate_table(self.assessment, design.group_names)
        write_score_tables(self.job, self.assessment, replicates)
        return score_elements(
            self.assessment,
            replicates,
            labels=design.labels,
            groups=design.groups,
            probabilities=self.validation.probabilities,
        )

    def _channels(self) -> list[Element]:
        if self.shares:
            self.job.write_table(
                "tables/channels.csv", pd.DataFrame(self.shares.items(), columns=["channel", "share"])
            )
        return channel_elements(self.shares)

    def _embedding(self) -> list[Element]:
        validation, design, seed = self.validation, self.validation.design, self.validation.recipe.seed
        assert validation.vectors is not None
        with self.job.stage("embed"):
            embedding = embed(
                validation.vectors, method=validation.recipe.analysis.embedding or "umap", seed=seed
            )
            clusters = find_clusters(embedding.pca, design.labels, seed=seed)
        self.findings |= {"embedding": embedding.method, **clusters.summary()}
        results = {
            "predicted": pd.Categorical.from_codes(validation.scores.argmax(axis=1), design.classes),
            "p_true_class": validation.probabilities[np.arange(len(design.labels)), design.labels],
            "cluster": clusters.members + 1,
        }
        with self.job.stage("pictures"):
            plots = show_embedding(
                self.job,
                validation.described,
                embedding,
                results,
                self.regions.thumbnails if self.regions else (),
            )
        return [*plots, *cluster_elements(clusters, design.classes)]

    def _maps(self) -> list[Element]:
        validation = self.validation
        with self.job.stage("pictures"):
            stacks = example_stacks(self.job, validation) if validation.recipe.has_maps else []
            examples = example_pictures(self.job, validation)
        return map_elements(
            stacks, examples, classes=validation.design.classes, plan=validation.described.plan
        )

    def _words(self) -> list[Element]:
        with self.job.stage("words"):
            return word_elements(study_words(self.job, self.validation))

    def _blobs(self) -> list[Element]:
        with self.job.stage("regions"):
            self.regions = study_regions(self.job, self.validation, self.assessment.test.p_value)
            examples = blob_pictures(self.job, self.validation, self.regions.threshold)
        self.findings |= {
            "blob_threshold": self.regions.threshold,
            "blob_fold_factors": self.validation.map_factors,
            "findings_text": describe_findings(self.regions),
        }
        return blob_elements(self.regions, examples)

    def _textures(self) -> list[Element]:
        return texture_elements(self.regions) if self.regions else []

    def _mistakes(self) -> list[Element]:
        with self.job.stage("pictures"):
            mistakes, pictures = confident_mistakes(self.job, self.validation)
        return mistake_elements(mistakes, pictures, total=len(self.validation.scores))

    def _methods(self) -> list[Element]:
        described, recipe = self.validation.described, self.validation.recipe
        return methods_elements(
            described.study,
            described.plan,
            self.assessment,
            parts=recipe.parts,
            settings=recipe.to_dict(),
            regions=self.regions,
            embedding=self.findings.get("embedding", ""),
        )

    def _downloads(self) -> list[Element]:
        tables = (f"tables/{path.name}" for path in sorted(self.job.folder.glob("tables/*.csv")))
        return [
            Downloads(FILES | {name: "The numbers behind a figure." for name in tables if name not in FILES})
        ]
