"""Vectors, an embedding and clusters, without labels."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from voxlex.core.choices import EmbeddingMethod, Export, refuse_unused
from voxlex.core.errors import VoxlexError
from voxlex.explain.embedding import embed
from voxlex.io.export import check_export
from voxlex.model.recipe import Recipe, RecipeLike, prepare_recipe
from voxlex.report.clusters import cluster_elements
from voxlex.report.elements import Bullets, Downloads, Element, Gallery, Headline, Picture, Section, Text
from voxlex.report.page import guarded_section, write_report
from voxlex.report.run.examples import sample_elements
from voxlex.stats.clusters import Clusters, find_clusters
from voxlex.study.opening import open_study
from voxlex.workflows.describing import Described, describe_for
from voxlex.workflows.design import numbered
from voxlex.workflows.exporting import export_profiles
from voxlex.workflows.insights.embedding import show_embedding
from voxlex.workflows.insights.looks import for_samples, look_at
from voxlex.workflows.objects.study import choose_objects
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import Job, PathLike, open_job
from voxlex.workflows.sample_tables import profile_table
from voxlex.workflows.validation import encode_all

TYPICAL_SAMPLES = 6
MOST_GALLERIES = 20
_FILES = {
    "profiles.csv": "One vector a sample, for pycytominer and other tools.",
    "tables/embedding.csv": "Each sample's place in the embedding, and its cluster.",
    "recipe.toml": "Every setting. Give it to --recipe to repeat the run.",
}
_RELATIVE = (
    "Words and weights are learned from these samples, so a profile says how a sample differs from the "
    "others here. Profiles from separate runs cannot be compared: put all images in one input."
)


def profile(
    input: PathLike,
    output: PathLike,
    *,
    recipe: RecipeLike = "default",
    seed: int | None = None,
    embedding: EmbeddingMethod | None = None,
    clusters: int | None = None,
    export: Export | Sequence[Export] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Result:
    """Describe each sample by a vector, and embed and cluster the vectors. No labels are needed.

    Labels that the input does have colour the plots, and give the clusters' purity.

    Parameters
    ----------
    input
        A sample sheet, a folder or one file.
    clusters
        How many to make. By default one a class, or else the number from 2 to 8 with the best silhouette.
    output, recipe, seed, embedding, export, jobs, scheduler, **options
        As in `run`.
    """
    if clusters is not None and (not isinstance(clusters, Integral) or clusters < 2):
        raise VoxlexError(f"--clusters must be 2 or more, not {clusters!r}. Leave it out to have it chosen.")
    refuse_unused("profile", options, "folds", "maps")
    recipe = prepare_recipe(recipe, seed=seed, embedding=embedding, export=export, **options)
    check_export(recipe.extras.export)
    with open_job("profile", input, output, jobs=jobs, scheduler=scheduler) as job:
        with job.stage("open"):
            study = open_study(input, recipe.input, labelled=False)
        study, _ = choose_objects(job, study, recipe)
        described = describe_for(job, study, recipe)
        encoding, vectors = encode_all(job, described, recipe)
        profiles = profile_table(described, encoding, vectors)
        job.write_table("profiles.csv", profiles)
        (job.folder / "recipe.toml").write_text(recipe.to_toml(), "utf-8")
        findings = _explore(job, described, recipe, vectors, clusters)
        export_profiles(job, profiles, recipe.extras.export)
        job.write_summary(described.study, findings)
    return Result(output)


def _explore(
    job: Job, described: Described, recipe: Recipe, vectors: np.ndarray, count: int | None
) -> dict[str, Any]:
    """Embed and cluster the vectors, write the report, and give the findings."""
    classes, labels = numbered([sample.label or "" for sample in described.samples])
    labelled = len(classes) > 1 and all(classes)
    with job.stage("embed"):
        embedding = embed(vectors, method=recipe.analysis.embedding or "umap", seed=recipe.seed)
        clusters = find_clusters(embedding.pca, labels if labelled else None, count=count, seed=recipe.seed)

    def plotted() -> list[Element]:
        return show_embedding(job, described, embedding, {"cluster": clusters.members + 1})

    def clustered() -> list[Element]:
        return [*cluster_elements(clusters, classes), *_galleries(job, described, embedding.pca, clusters)]

    samples, features = vectors.shape
    headline = f"{samples:,} {'sample' if samples == 1 else 'samples'}, with {features:,} features each."
    citations = dict.fromkeys(citation for part in recipe.parts[:-1] for citation in part.citations)
    methods = " ".join(dict.fromkeys(part.methods() for part in recipe.parts[:-1]))
    with job.stage("report"):
        sections = [
            Section("Summary", [Headline(headline, [_RELATIVE, *described.study.notes])]),
            guarded_section("Embedding", plotted),
            guarded_section("Clusters", clustered),
            guarded_section("Samples", lambda: sample_elements(described.study, described.flags)),
            Section("Methods", [Text(methods), Bullets(list(citations))]),
            Section("Downloads", [Downloads(_FILES)]),
        ]
        write_report(job.folder, "Profiles", sections, subtitle=f"recipe {recipe.name}")
    return {
        "classes": [name for name in classes if name],
        "recipe": recipe.name,
        "n_features": features,
        "embedding": embedding.method,
        **clusters.summary(),
    }


def _galleries(job: Job, described: Described, points: np.ndarray, clusters: Clusters) -> list[Element]:
    """For each of the largest clusters, the samples nearest its centre."""

    def picture(index: int) -> Picture:
        return look_at(described, index).picture(size=224, caption=described.samples[index].id)

    galleries: list[Element] = []
    for cluster in range(min(clusters.count, MOST_GALLERIES)):
        members = np.flatnonzero(clusters.members == cluster)
        distances = np.linalg.norm(points[members] - points[members].mean(axis=0), axis=1)
        typical = members[np.argsort(distances, kind="stable")[:TYPICAL_SAMPLES]].tolist()
        title = f"Cluster {cluster + 1}: the most typical of its {len(members):,}"
        galleries.append(Gallery(list(for_samples(job, described, picture, indices=typical)), title))
    return galleries
