"""Which recipe, or which channel, tells the conditions apart best?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.experiment import Experiment, Tables, result
from voxlex.assays.inspection import open_to_classify
from voxlex.checks.applying import technical_check, technical_pictures, technical_summary
from voxlex.checks.finding import Technical
from voxlex.checks.verdict import Verdict, judge
from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.core.text import printable
from voxlex.features.describing import Described
from voxlex.imaging.pictures import Picture
from voxlex.model.contenders import Contender, compare_contenders, describe_contenders
from voxlex.model.recipe import Recipe, RecipeLike, read_recipe
from voxlex.model.validation import Validation
from voxlex.settings import CHOOSING_SAMPLES, Fitting, Settings
from voxlex.stats.comparison import Comparison
from voxlex.study.remarks import Remarks


class Contest(Experiment):
    """All recipes get the same samples, folds and seed. With `each_channel`, channels are tried alone."""

    command = "compare"

    def __init__(
        self, input: Any, options: Mapping[str, Any], recipes: Sequence[RecipeLike], each_channel: bool
    ) -> None:
        if len(recipes) < 2 and not each_channel:
            raise VoxlexError("There is nothing to compare. Give two or more --recipes, or --each-channel.")
        remarks, read = Remarks(), []
        for recipe in recipes:
            with remarks.collecting():
                read.append(read_recipe(recipe))
        if remarks.problems:
            raise VoxlexError(*remarks.problems)
        names = [each.name if isinstance(each, Recipe) else printable(Path(each).stem) for each in recipes]
        self.recipes = dict(zip(_distinct(names), (recipe for recipe, _ in read), strict=True))
        self.each_channel = each_channel
        first, *others = (dict(Settings.of(self.command, options, stated)) for _, stated in read)
        differing = [name for name in first if any(other[name] != first[name] for other in others)]
        if unlike := [name for name in differing if name in CHOOSING_SAMPLES]:
            raise VoxlexError(
                f"The recipes differ in {', '.join(unlike)}, so they would not see the same samples. "
                "Make those alike, or give them as options; to compare channels, use --each-channel."
            )
        common = {
            name: first[name] for name in (*CHOOSING_SAMPLES, *Fitting.model_fields) if name not in differing
        }
        super().__init__(input, {**options, **common})

    @result("fit")
    def _fitted(self) -> tuple[Comparison, Validation]:
        return compare_contenders(self.described, self._contenders, self.settings)

    @property
    def comparison(self) -> Comparison:
        return self._fitted[0]

    @result("technical")
    def technical(self) -> Technical | None:
        """Of the difference that the best model sees."""
        best, found = self._fitted[1], self.comparison.entries[0].assessment.outcome == "different"
        return (
            technical_check(self.described, best.final.encoding, best.vectors, self.settings.seed)
            if found
            else None
        )

    @result("pictures")
    def technical_pictures(self) -> list[Picture]:
        return technical_pictures(self.described, self.technical)

    @property
    def judgement(self) -> Verdict:
        """Whether the conditions differ, by the best model."""
        assessment, technical = self.comparison.entries[0].assessment, self.technical
        return judge(
            assessment,
            self.study,
            self.described.plan,
            beyond=technical.beyond if technical else None,
            technical=technical,
        )

    @property
    def ranking(self) -> pd.DataFrame:
        """The comparison's, with each contender's times."""
        ranking = self.comparison.ranking
        seconds = [(each.name, each.describe_seconds, each.fit_seconds) for each in self._contenders]
        return ranking.merge(
            pd.DataFrame(seconds, columns=["name", "describe_seconds", "fit_seconds"]).round(3)
        )

    @property
    def failures(self) -> dict[str, str]:
        ranked = [entry.name for entry in self.comparison.entries]
        return {each.name: each.failure for each in self._contenders if each.name not in ranked}

    @property
    def tables(self) -> Tables:
        comparison, classes = self.comparison, np.array(self.study.classes, object)
        predictions, confusions, curves = [], [], []
        for entry in comparison.entries:
            name, chances, curve = entry.name, entry.probabilities, comparison.roc[entry.name]
            results = {"name": name, "fold": comparison.folds, "predicted": classes[chances.argmax(axis=1)]}
            results |= {f"p_{label}": column for label, column in zip(classes, chances.T, strict=True)}
            predictions.append(self.described.table(results))
            counts = np.ndenumerate(entry.assessment.scores.confusion)
            confusions += [(name, classes[row], classes[column], count) for (row, column), count in counts]
            curves += [(name, *point) for point in np.c_[curve.false_positive_rate, curve.true_positive_rate]]
        tables = {
            "comparison": self.ranking,
            "predictions": pd.concat(predictions),
            "confusion": pd.DataFrame(confusions, columns=["name", "label", "predicted", "samples"]),
            "roc": pd.DataFrame(curves, columns=["name", "false_positive_rate", "true_positive_rate"]),
        } | {
            name: getattr(comparison, name)
            for name in ("differences", "fold_scores", "mean_ranks", "t_tests")
        }
        return super().tables | {name: table for name, table in tables.items() if len(table)}

    @property
    def findings(self) -> dict[str, Any]:
        best, verdict = self.comparison.entries[0], self.judgement
        return {
            "classes": best.assessment.classes,
            "n_folds": best.assessment.folds,
            "best": best.name,
            "verdict": verdict.outcome,
            "verdict_text": [*self.comparison.conclusion(), *verdict.summary()["verdict_text"]],
            "technical": technical_summary(self.described, self.technical),
            "ranking": self.ranking.to_dict("records"),
            "shortcut_balanced_accuracy": best.assessment.shortcut_accuracy.value,
            "confounded_columns": [confounder.column for confounder in best.assessment.confounders],
            "failures": [{"name": name, "reason": reason} for name, reason in self.failures.items()],
        }

    def _open(self, input: Any) -> Study:
        return open_to_classify(input, self.settings)

    def _describe(self, study: Study, plan: Plan) -> Described:
        whole = [Contender(*named) for named in self.recipes.items()]
        self._contenders = _by_channel(self.recipes, plan) if self.each_channel else whole
        return describe_contenders(study, plan, self._contenders, self.executor)


def _by_channel(recipes: dict[str, Recipe], plan: Plan) -> list[Contender]:
    if len(plan.channels) < 2:
        raise VoxlexError(
            "--each-channel needs two channels or more, and the images have one. "
            "`voxlex inspect` shows how their axes were read."
        )
    channels = _distinct([f"channel {name}" if name.isdigit() else name for name in plan.channel_labels])
    return [
        Contender(channel if len(recipes) == 1 else f"{name} on {channel}", recipe, place)
        for name, recipe in recipes.items()
        for place, channel in enumerate(channels)
    ]


def _distinct(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, start=1)]
