"""A methods paragraph to adapt for a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from voxlex import __version__
from voxlex.assays.classification import Classification
from voxlex.core.citations import PITTMAN
from voxlex.core.plan import Plan
from voxlex.explain.blobs import STRONG_SHARE
from voxlex.explain.haralick import LEVELS
from voxlex.explain.measuring import PATCHES_A_SAMPLE
from voxlex.report.elements import Bullets, Details, Element, Table, Text

HARALICK = (
    "Haralick, Shanmugam and Dinstein. Textural features for image classification. "
    "IEEE Transactions on Systems, Man, and Cybernetics SMC-3, 610–621 (1973)."
)
SUPERPLOTS = (
    "Lord, Velle, Mullins and Fritz-Laylin. SuperPlots: communicating reproducibility and variability in "
    "cell biology. Journal of Cell Biology 219, e202001064 (2020)."
)
FALSE_DISCOVERY = (
    "Benjamini and Hochberg. Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57, 289–300 (1995)."
)
UMAP = (
    "McInnes, Healy and Melville. UMAP: uniform manifold approximation and projection for dimension "
    "reduction. arXiv:1802.03426 (2018)."
)


def methods_elements(run: Classification) -> list[Element]:
    study, plan, assessment, regions = run.study, run.described.plan, run.assessment, run.regions
    parts, settings = run.recipe.parts, run.recipe.to_dict(run.settings.stated(run.command))
    origin = f" in {study.groups_in_words}" * study.named
    sentences = [
        f"In all, {len(study.samples):,} {'volumes' if plan.volumetric else 'images'} of "
        f"{len(study.classes)} conditions{origin} were analysed with voxlex {__version__} (recipe "
        f"'{settings['name']}', seed {settings['seed']}).",
        *dict.fromkeys(part.methods() for part in parts),
        f"\nScores come from {assessment.folds}-fold stratified cross-validation that never split a "
        f"{study.unit}, with every learned step fitted inside the training folds. A logistic regression on "
        "size and the mean and SD of intensity was scored on the same folds.",
        "Intervals on balanced accuracy are Wilson intervals with an effective sample size taken from the "
        f"scatter between {study.unit}s. Whether the conditions differ was tested on the {study.unit}s' mean "
        f"profiles, encoded without labels, by permuting the labels of whole {study.unit}s ({test.design} "
        f"design, {test.arrangements - (not test.exact):,} arrangements)."
        if (test := assessment.test)
        else "The replicates were not named, so the results are descriptions, without tests or intervals.",
    ]
    sentences.append(
        f"{len(run.measured.columns):,} named measures were taken of each {plan.noun}, with thresholds set "
        f"by its own noise, and each condition was compared with '{run.control}'."
    )
    if test:
        sentences.append(
            "The study's p-value is the smallest of those of the profiles, of size and brightness, and of "
            "the other measures, calibrated by the same arrangements."
        )
    if run.compared.tested:
        sentences.append(
            f"Measures were averaged by {study.unit} and compared by t tests, which were paired where "
            f"a {study.unit} held both conditions. Their p-values and intervals were adjusted for the number "
            "of measures by random rotations (Langsrud, Stat Comput 15:53, 2005), and for that of conditions "
            "by Šidák's rule."
        )
    if run.technical:
        sentences.append(
            "The test was repeated on what size and brightness do not predict. To check for a technical "
            "cause, imaging artefacts were added to some of the images, as strongly as their measured noise, "
            "sharpness and the like allowed, and the share of the difference that those reproduce was "
            "estimated."
        )
    citations = [PITTMAN, *(citation for part in parts for citation in part.citations), SUPERPLOTS]
    if regions:
        sentences.append(
            "\nEach out-of-fold decision was shared exactly among the sample's points and spread into a map. "
            "Blobs are the face-connected regions where the map, multiplied by the sample's number of "
            f"voxels and put on one scale for all folds, "
            f"exceeded {regions.threshold:.3g} in size for any class: the top {STRONG_SHARE:.0%} of "
            f"voxels, found without labels. Blob size is a sample's size-weighted mean. "
            f"Thirteen Haralick features ({LEVELS} levels between the 1st and "
            "99th percentile, distance 1, averaged over directions) were measured on up to "
            f"{PATCHES_A_SAMPLE} patches of {regions.patch_text} voxels a sample, centred in blobs."
        )
        citations.append(HARALICK)
    if regions and test:
        sentences.append(
            f"Blobs and textures were averaged by {study.unit} and compared by permutation tests of Welch's "
            "statistic, with Benjamini–Hochberg control of the false discovery rate."
        )
        citations.append(FALSE_DISCOVERY)
    if run.embedding.method == "umap":
        sentences.append("Profiles were embedded by UMAP of their principal components.")
        citations.append(UMAP)
    return [
        *map(Text, " ".join(sentences).split("\n")),
        Bullets(list(dict.fromkeys(citations))),
        Details("All settings", [Table(_settings_table(settings, plan), rows=200)]),
    ]


def _settings_table(settings: Mapping[str, Any], plan: Plan) -> pd.DataFrame:
    voxel = " × ".join(f"{size:.3g}" for size in list(plan.spacing)[plan.axes])
    rows = [("channels", ", ".join(plan.channels)), ("common voxel size", f"{voxel} {plan.unit}")]
    blocks = {
        f"block {place} {key}": value
        for place, block in enumerate(settings["blocks"], 1)
        for key, value in block.items()
    }
    for name, value in ({**settings} | blocks).items():
        if name != "blocks" and value != {}:
            text = (
                ", ".join(f"{key} = {item}" for key, item in value.items())
                if isinstance(value, dict)
                else value
            )
            rows.append((name, str(text)))
    return pd.DataFrame(rows, columns=["Setting", "Value"])
