"""The page of `voxlex run`: its sections in order."""

from collections.abc import Callable

from voxlex.assays.classification import Classification
from voxlex.report.contact_sheet import object_elements
from voxlex.report.differences import difference_elements
from voxlex.report.elements import Downloads, Element, Page
from voxlex.report.run import (
    blocks,
    checks,
    embedding,
    examples,
    methods,
    parts,
    regions,
    scores,
    timelapse,
    words,
)

FILES = {
    "predictions.csv": "Each sample's out-of-fold probabilities and decision.",
    "recipe.toml": "Every setting. Give it to --recipe to repeat the run.",
    "profiles.csv": "One vector a sample, for pycytominer and other tools.",
    "model.voxlex": "The model fitted on all samples, for voxlex predict.",
    "maps": "Maps as calibrated OME-TIFF.",
    "tables/measurements.csv": "Each sample's named measures.",
    "tables/measures.csv": "Each measure's unit and definition.",
    "tables/measure_tests.csv": "Each measure in each condition against the control.",
    "tables/prism.csv": "Each measure by replicate and condition, to paste into Prism.",
    "tables/scores.csv": "Both models' scores.",
    "tables/roc.csv": "The ROC curves.",
    "tables/confusion.csv": "The confusion matrix.",
    "tables/replicates.csv": "Scores of each replicate.",
    "tables/channels.csv": "Each channel's share of the evidence.",
    "tables/embedding.csv": "Each sample's place in the embedding, and its cluster.",
    "tables/words.csv": "Every word's importance, weight, use and match in the folds.",
    "tables/blobs.csv": "Every blob's size and place.",
    "tables/blobs_by_class.csv": "Blobs of the evidence for each class, by sample.",
    "tables/region_measures.csv": "Each sample's blob and texture measures.",
    "tables/region_tests.csv": "The tests on those measures.",
    "tables/texture_densities.csv": "Each class's densities of the texture features.",
    "tables/time_course.csv": "Each group's mean scores, frame by frame.",
    "tables/size_check.csv": "The scores on all samples and on those chosen by size.",
    "tables/sizes.csv": "Each sample's size, and whether the split or the matching kept it.",
    "tables/scaling_check.csv": "The scores under each intensity scaling.",
    "tables/scaling_histograms.csv": "Each class's intensities under each scaling.",
    "tables/mistakes.csv": "The misclassified samples.",
}


def _differences(run: Classification) -> list[Element]:
    return difference_elements(run.compared, run.counted_pictures, run.study, run.described.plan)


SECTIONS: dict[str, tuple[Callable[[Classification], list[Element]], str]] = {
    "Verdict": (scores.verdict_elements, ""),
    "What differs": (_differences, "differences"),
    "Scores": (scores.score_elements, "accuracy replicates roc confusion"),
    "Channels": (scores.channel_elements, "channels"),
    "Embedding": (embedding.embedding_elements, "embedding"),
    "Clusters": (embedding.cluster_elements, "clusters"),
    "Maps": (examples.map_elements, ""),
    "Words": (words.word_elements, "words"),
    "Blobs": (regions.blob_elements, "blobs blobs_by_class"),
    "Textures": (regions.texture_elements, "textures texture_densities"),
    "Over time": (timelapse.time_course_elements, "time_course"),
    "Feature blocks": (
        blocks.block_elements,
        "block_importance metrics_radar feature_vectors feature_radar block_boxes",
    ),
    "Attention": (parts.attention_elements, "attention"),
    "Autoencoder": (parts.reconstruction_elements, "reconstructions"),
    "Number of words": (parts.elbow_elements, "elbow_1 elbow_2 elbow_3"),
    "Objects": (object_elements, ""),
    "Size": (checks.size_elements, "sizes size_roc"),
    "Intensity scaling": (checks.scaling_elements, "scaling_histograms scaling_roc"),
    "Mistakes": (examples.mistake_elements, ""),
    "Samples": (examples.sample_elements, ""),
    "Methods": (methods.methods_elements, ""),
}
"""By title: what builds the section, and the names of its figures, so that one can be drawn alone."""


def run_page(run: Classification) -> Page:
    study, titles = run.study, {} if run.recipe.has_maps else {"Maps": "Examples"}
    sections = {titles.get(title, title): build(run) for title, (build, _) in SECTIONS.items()}
    others = {f"tables/{name}.csv": "The numbers behind a figure." for name in sorted(run.tables)}
    sections["Downloads"] = [Downloads(FILES | others | FILES)]
    title = (
        " against ".join(study.classes)
        if len(study.classes) == 2
        else f"Comparison of {len(study.classes)} conditions"
    )
    counts = f"{len(study.samples):,} samples in {study.groups_in_words}"
    return Page(
        "Demo on synthetic nuclei" if run.command == "demo" else title,
        sections,
        f"{counts} · recipe {run.recipe.name}",
    )
