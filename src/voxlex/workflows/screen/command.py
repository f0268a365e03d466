"""The steps of `screen`."""

from dataclasses import replace
from typing import Any

from voxlex.core.choices import EmbeddingMethod, Maps, refuse_unused
from voxlex.explain.embedding import embed
from voxlex.io.export import check_export
from voxlex.model.recipe import RecipeLike, prepare_recipe
from voxlex.report.page import write_report
from voxlex.report.screen import ScreenReport, screen_sections
from voxlex.study.opening import open_study
from voxlex.workflows.describing import describe_for
from voxlex.workflows.design import join_copies
from voxlex.workflows.exporting import export_profiles
from voxlex.workflows.objects.study import choose_objects
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import PathLike, open_job
from voxlex.workflows.sample_tables import profile_table
from voxlex.workflows.screen import tables
from voxlex.workflows.screen.design import design_screen
from voxlex.workflows.screen.hits import explain_hits
from voxlex.workflows.validation import encode_all


def screen(
    input: PathLike,
    output: PathLike,
    *,
    control: str,
    batch: str | None = None,
    recipe: RecipeLike = "default",
    seed: int | None = None,
    maps: Maps | None = None,
    embedding: EmbeddingMethod | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Result:
    """Rank conditions by how far their images lie from a control's, test each, and show what the hits change.

    Parameters
    ----------
    control
        The label of the control condition.
    batch
        The column whose values each have their own controls. By default `batch`, or else `plate`.
    input, output, recipe, seed, maps, embedding, jobs, scheduler, **options
        As for `run`. The recipe's classifier and folds are not used.

    Returns
    -------
    Result
        Its `table("ranking")` has one row a condition, the most distant first, and `hits` names the hits.
    """
    refuse_unused("screen", options, "folds")
    recipe = prepare_recipe(recipe, seed=seed, maps=maps, embedding=embedding, **options)
    check_export(recipe.extras.export)
    with open_job("screen", input, output, jobs=jobs, scheduler=scheduler) as job:
        with job.stage("open"):
            study = open_study(input, recipe.input, labelled=True)
        design_screen(study, str(control), batch)  # A bad design is refused before the long work.
        study, _ = choose_objects(job, study, recipe)
        described = join_copies(describe_for(job, study, recipe))
        design = design_screen(described.study, str(control), batch)
        encoding, vectors = encode_all(job, described, recipe)

        with job.stage("test"):
            profiles = design.profiles(vectors)
            ranking = tables.ranking(job, described, design, profiles=profiles, seed=recipe.seed)
            replicates = tables.replicates(design, profiles)
            similarity = tables.similarity(design, profiles, ranking)
        with job.stage("embed"):
            embedded = embed(profiles.vectors, method=recipe.analysis.embedding or "umap", seed=recipe.seed)
        hits = explain_hits(
            job, described, design, recipe=recipe, encoding=encoding, vectors=vectors, ranking=ranking
        )
        with job.stage("write"):
            features = encoding.feature_names(described.plan)
            job.write_table("ranking.csv", ranking)
            job.write_table("profiles.csv", by_sample := profile_table(described, encoding, vectors))
            job.write_table("tables/replicates.csv", replicates.assign(**embedded.columns()))
            job.write_table("tables/replicate_profiles.csv", tables.pooled(replicates, profiles, features))
            job.write_table(
                "tables/similarity.csv", similarity.reset_index(names="label", allow_duplicates=True)
            )
            (job.folder / "recipe.toml").write_text(recipe.to_toml(), "utf-8")

        export_profiles(job, by_sample, recipe.extras.export)
        notes = (*described.study.notes, *design.notes, *tables.caveats(ranking), *embedded.notes)
        study = replace(described.study, notes=notes)
        shown = ScreenReport(
            study=study,
            control=design.control,
            reference=design.reference,
            ranking=ranking,
            replicates=replicates,
            similarity=similarity,
            layouts={embedded.method.upper(): embedded.plane},
            hits=hits,
            methods=[part.methods() for part in recipe.parts[:-1]],
        )
        with job.stage("report"):
            write_report(job.folder, "Screen", screen_sections(shown), subtitle=f"against {design.control}")
        findings = {
            "classes": design.classes,
            "control": design.control,
            "n_groups": design.independent_groups,
            "normalised_to": design.reference,
            "hits": ranking["label"][ranking["status"] == tables.HIT].tolist(),
            "untested": ranking["label"][~ranking["tested"]].tolist(),
            "recipe": recipe.name,
        }
        job.write_summary(study, findings)
    return Result(output)
