"""Do the conditions differ, could the imaging have made it, and in what?"""

from dataclasses import replace
from typing import Any

import numpy as np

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
from voxlex.checks.size import SizeCheck
from voxlex.checks.verdict import Verdict, judge
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study
from voxlex.core.text import ALPHA
from voxlex.explain.counted import counted_pictures
from voxlex.explain.differences import Differences, are_plain, contrasts_with, find_control
from voxlex.imaging.pictures import Picture
from voxlex.model.assessing import assess_validation, score_features
from voxlex.model.encoding import Encoding
from voxlex.model.validation import Validation, cross_validate
from voxlex.stats.assessment import Assessment
from voxlex.stats.intervals import balanced_accuracy_interval

LEAST_SEPARATION = 0.1  # Of a smaller lead over chance, a share is mostly noise.
MOST_PRISM_GROUPS = 1000


class Conclusion(Profiling):
    """The verdict of `voxlex run`, its stated differences, and all that they rest on."""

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
        return technical_pictures(self.described, self.technical)

    @result("checks")
    def size_check(self) -> SizeCheck | None:
        asked = self.settings.size_match or self.settings.size_split is not None
        return SizeCheck(self.validation, self.assessment) if asked else None

    @property
    def point_measures(self) -> list[str]:
        return list(dict.fromkeys([*self.compared.stated["measure"][:10], *super().point_measures]))

    @property
    def tables(self) -> Tables:
        compared, names = self.compared, [*self.compared.stated["measure"], *self.measured.names]
        if len(self.study.group_names) > MOST_PRISM_GROUPS:
            names = names[: len(compared.stated) or 1]
        return super().tables | {
            **self.assessment.tables(self.study.group_names),
            "measure_tests": compared.table.drop(columns="place"),
            "prism": self.measured.by_replicate(
                list(dict.fromkeys(names)), [self.control, *compared.contrasts]
            ),
        }

    @property
    def findings(self) -> dict[str, Any]:
        return {
            **self.judgement.summary(),
            "results_text": self.results_text,
            "control": self.control,
            "differences": self.compared.summary(),
            "explained_share": self.explained_share,
            "technical": technical_summary(self.described, self.technical),
            "beyond_size_and_brightness": self.technical and self.technical.beyond.answer,
            **self.assessment.summary(),
            **super().findings,
        }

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
