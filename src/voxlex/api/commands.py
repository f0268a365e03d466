"""Each command as a function: an assay, saved. An option such as --mask-value is the keyword `mask_value`.

The larger assays are imported where they are used, so that `predict` and `inspect` start quickly.
"""

import os
from collections.abc import Sequence
from typing import Any

from voxlex.assays.inspection import Inspection, inspect_study
from voxlex.assays.prediction import Prediction
from voxlex.assays.segmentation import Segmentation
from voxlex.model.model import Model
from voxlex.model.recipe import Recipe, RecipeLike
from voxlex.model.storage import load_model
from voxlex.output.result import Result
from voxlex.output.saving import save
from voxlex.settings import Settings, with_options
from voxlex.study.opening import Input

Folder = str | os.PathLike[str]


@with_options
def run(input: Any, output: Folder, *, recipe: RecipeLike = "default", **options: Any) -> Result:
    """Test whether the conditions differ, map the evidence, and write a report and a model.

    Parameters
    ----------
    input, recipe
        As for `analyse`.
    output
        The folder to write to. An earlier result there is replaced only when this one is whole.
    """
    from voxlex.api.analysis import analyse

    return analyse(input, recipe=recipe, **options).save(output)


@with_options
def inspect(input: Input, **options: Any) -> Inspection:
    """List a study's samples, classes, groups, axes, voxel sizes and problems, from its headers."""
    return inspect_study(input, Settings.of("inspect", options))


@with_options
def predict(model: Folder | Model, input: Input, output: Folder, **options: Any) -> Result:
    """Classify new images with a saved model, map the evidence, and flag samples unlike its training data.

    Parameters
    ----------
    model
        A model.voxlex file, the folder of a run, or a loaded model. Its own `axes`, `channels` and
        `mask_value` are used where they fit.
    """
    return save(Prediction(model if isinstance(model, Model) else load_model(model), input, options), output)


@with_options
def profile(input: Input, output: Folder, *, recipe: RecipeLike = "default", **options: Any) -> Result:
    """Describe each sample by a vector, and embed and cluster the vectors. No labels are needed."""
    from voxlex.assays.profiling import Profiling

    return save(Profiling(input, options, recipe), output)


@with_options
def segment(input: Input, output: Folder, **options: Any) -> Result:
    """Find nuclei or cells in whole fields, and write label images, a contact sheet and a sheet for `run`."""
    return save(Segmentation(input, options), output)


@with_options
def compare(
    input: Input,
    output: Folder,
    *,
    recipes: RecipeLike | Sequence[RecipeLike] = (),
    each_channel: bool = False,
    recipe: RecipeLike | None = None,
    **options: Any,
) -> Result:
    """Rank several recipes, or each channel, on the same folds. The ranking is `table("comparison")`.

    Parameters
    ----------
    recipes
        Names of built-in recipes, or TOML files. One that fails is listed under `failures`.
    each_channel
        Whether to try each channel alone, with each of `recipes`, or else with `recipe` or the default one.
    """
    from voxlex.assays.contest import Contest

    given = [recipes] if isinstance(recipes, str | os.PathLike | Recipe) else list(recipes)
    return save(
        Contest(input, options, [*given, recipe] if recipe else given or ["default"], each_channel), output
    )


@with_options
def chromatin(input: Input, output: Folder, **options: Any) -> Result:
    """Measure each nucleus's heterochromatin ratios (Rana et al.), and compare any classes."""
    from voxlex.assays.chromatin.ratios import ChromatinRatios

    return save(ChromatinRatios(input, options), output)


@with_options
def screen(input: Input, output: Folder, *, recipe: RecipeLike = "default", **options: Any) -> Result:
    """Rank conditions by their distance from `control`, test each, and show what the hits change."""
    from voxlex.assays.screen.screen import Screen

    return save(Screen(input, options, recipe), output)
