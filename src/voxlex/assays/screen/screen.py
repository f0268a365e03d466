"""The assay of `voxlex screen`."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.experiment import Experiment, Tables, result
from voxlex.assays.screen.design import ScreenDesign, design_screen
from voxlex.assays.screen.hits import Hit, Shifts
from voxlex.checks.applying import technical_pictures
from voxlex.checks.finding import Technical
from voxlex.checks.verdict import TECHNICAL
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study
from voxlex.core.text import ALPHA, NAME_REPLICATES
from voxlex.core.wells import well_name, well_position
from voxlex.explain.counted import counted_pictures
from voxlex.explain.differences import Differences
from voxlex.explain.embedding import Embedding, embed
from voxlex.explain.wording import footnotes, sentences_on
from voxlex.features.describing import Described
from voxlex.imaging.pictures import Picture
from voxlex.stats.screening import Profiles, most_permutations, unit_rows
from voxlex.stats.testing import false_discovery_rate

HIT, NO_HIT, TOO_FEW, UNTESTED = "hit", "no hit", "too few replicates", "untested"
MOST_COMPARED = 2000
MOST_EXPLAINED, MOST_CHECKED = 5, 24


class Screen(Experiment):
    """No classifier is trained, so the recipe's is not used."""

    command, labelled, takes_measures = "screen", True, True

    @cached_property
    def design(self) -> ScreenDesign:
        return design_screen(self.described.study, self.control, self.settings.batch)

    @result("test")
    def normalised(self) -> Profiles:
        return Profiles(self.design.layout, self.design.layout.normalise(self.encoded[1]))

    @result("test")
    def _tested(self) -> pd.DataFrame:
        described, profiles, layout = self.described, self.normalised, self.design.layout
        conditions = [label for label in range(len(described.study.classes)) if label != layout.control]
        most = most_permutations(len(conditions))
        brightness = np.array([np.mean(each.mean) for each in described.stats])
        # Ratios of brightness mean nothing in images with negative values.
        plain = np.column_stack([described.sizes, np.where(brightness > 0, brightness, np.nan)])
        log_ratios = layout.normalise(np.log(plain))

        def row(label: int) -> dict[str, Any]:
            members, test = profiles.members(label), None
            if described.study.named:
                test = profiles.test(label, most_permutations=most, seed=self.settings.seed)
            size_ratio, brightness_ratio = np.exp(log_ratios[members].mean(axis=0))
            return {
                "label": described.study.classes[label],
                "distance": profiles.squared_distance(label),
                "p_value": test.p_value if test else np.nan,
                "mean_average_precision": profiles.mean_average_precision(label),
                "n_groups": len(members),
                "n_samples": int(layout.samples[members].sum()),
                "size_ratio": size_ratio,
                "brightness_ratio": brightness_ratio,
                "tested": test is not None,
                "smallest_p": test.smallest_p if test else np.nan,
                "permutations": test.arrangements if test else 0,
            }

        table = pd.DataFrame(self.executor.map(row, conditions, "Testing"))
        table = table.sort_values("distance", ascending=False, kind="stable", ignore_index=True)
        table["distance"] = np.sqrt(table["distance"].clip(lower=0))
        table.insert(3, "q_value", false_discovery_rate(table["p_value"].to_numpy()))
        cases = [~table["tested"], table["q_value"] <= ALPHA, table["smallest_p"] > ALPHA]
        table.insert(4, "status", np.select(cases, [UNTESTED, HIT, TOO_FEW], NO_HIT))
        return table

    @result("technical")
    def technical(self) -> dict[str, tuple[Described, Technical]]:
        """The check of each leading hit against its controls, with the samples that it was made on."""
        found = self._tested["label"][self._tested["status"] == HIT][:MOST_CHECKED]
        return {name: self.shifts.check(name) for name in found}

    @result("test")
    def ranking(self) -> pd.DataFrame:
        """One row a condition, the most distant first."""
        table, checks = self._tested, {name: technical for name, (_, technical) in self.technical.items()}
        accounted = table["label"].isin([name for name, technical in checks.items() if technical.accounted])
        return table.assign(
            status=table["status"].mask(accounted, TECHNICAL),
            technical_share=[checks[name].share if name in checks else np.nan for name in table["label"]],
            technical_cause=[(name in checks and checks[name].cause) or "" for name in table["label"]],
        )

    @result("pictures")
    def technical_pictures(self) -> dict[str, list[Picture]]:
        return {name: technical_pictures(*check) for name, check in self.technical.items()}

    def technical_text(self, name: str) -> str:
        described, technical = self.technical[name]
        return " ".join(technical.sentences(described.study.classes, described.plan.channel_labels))

    @result("test")
    def replicates(self) -> pd.DataFrame:
        """One row a replicate, with its plate and well where it lies in just one."""
        design = self.design
        wells = [well_name(well) if well_position(well) else "" for well in design.wells]
        about = self.described.identities[["group", "label"]].assign(
            batch=design.batches, plate=design.plates, well=wells
        )
        grouped = about.groupby(design.layout.replicate_of_sample)
        table = grouped.first().where(grouped.nunique() == 1, "")
        return table.assign(n_samples=design.layout.samples, distance=self.normalised.replicate_distances())

    @result("test")
    def similarity(self) -> pd.DataFrame:
        """The cosine between the conditions' shifts from the control, in the order of the ranking."""
        names = self.ranking["label"][:MOST_COMPARED].tolist()
        directions = unit_rows(np.stack([self.shifts.of(name) for name in names]))
        return pd.DataFrame((directions @ directions.T).clip(-1, 1).round(6), index=names, columns=names)

    @result("embed")
    def embedding(self) -> Embedding:
        return embed(self.normalised.vectors, method=self.settings.embedding, seed=self.settings.seed)

    @cached_property
    def shifts(self) -> Shifts:
        return Shifts(self, self.normalised)

    @property
    def hits(self) -> list[str]:
        return self.ranking["label"][self.ranking["status"] == HIT].tolist()

    @result("differences")
    def compared(self) -> Differences | None:
        """What differs in each hit. Each is its own question, since the screen has already picked it."""
        contrasts = [self.shifts.contrast(name, self.measured.values) for name in self.hits]
        return (
            Differences(self.measured.columns, contrasts, apart=True, seed=self.settings.seed)
            if contrasts
            else None
        )

    @property
    def paragraphs(self) -> dict[str, str]:
        """For each hit, its differences in words."""
        if not self.compared:
            return {}
        noun, unnamed = (
            self.described.plan.noun,
            f"differs from '{self.control}', but no single named measure is shown to.",
        )
        return {
            name: sentences_on(self.compared, name, noun=noun, unit=self.opened.unit) or f"'{name}' {unnamed}"
            for name in self.hits
        }

    @property
    def results_text(self) -> str:
        notes = footnotes(self.compared, unit=self.opened.unit) if self.compared else []
        return "\n".join([*self.paragraphs.values(), " ".join(notes)]).strip()

    @result("pictures")
    def counted_pictures(self) -> dict[int, list[Picture]]:
        return counted_pictures(self.described, self.compared) if self.compared else {}

    @result("explain")
    def explained(self) -> list[Hit]:
        """The top hits or, without any, the top condition. A recipe without a local block explains none."""
        names = self.hits[:MOST_EXPLAINED] or [self.ranking["label"][0]]
        return [self.shifts.explain(name) for name in names if self.shifts.recipe.has_maps]

    @cached_property
    def study(self) -> Study:
        return self.described.study.revised(
            notes=[
                *self.design.notes,
                *(_caveats(self.ranking) if self.opened.named else [NAME_REPLICATES]),
                *self.embedding.notes,
            ]
        )

    @property
    def tables(self) -> Tables:
        features = self.encoded[0].feature_names(self.described.plan)
        vectors = pd.DataFrame(self.normalised.vectors.astype(np.float32), columns=features)
        tables = super().tables | {
            "ranking": self.ranking,
            "profiles": self.profiles,
            "replicates": self.replicates.assign(**self.embedding.columns()),
            "replicate_profiles": pd.concat([self.replicates.add_prefix("Metadata_"), vectors], axis=1),
            "similarity": self.similarity.reset_index(names="label", allow_duplicates=True),
        }
        if self.compared:
            tables["measure_tests"] = self.compared.table.drop(columns="place")
        return tables | (
            {"words": pd.concat([hit.words for hit in self.explained])} if self.explained else {}
        )

    @property
    def findings(self) -> dict[str, Any]:
        return {
            "classes": self.study.classes,
            "control": self.control,
            "n_groups": int(self.design.layout.groups.max()) + 1,
            "normalised_to": self.design.reference,
            "hits": self.hits,
            "results_text": self.results_text,
            "differences": self.compared.summary() if self.compared else [],
            "untested": self.ranking["label"][~self.ranking["tested"]].tolist(),
            "possibly_technical": self.ranking["label"][self.ranking["status"] == TECHNICAL].tolist(),
            "recipe": self.recipe.name,
            **({} if self.study.named else {"verdict": "replicates not named", "p_value": None}),
        }

    def _open(self, input: Any) -> Study:
        if self.settings.control is None:
            raise VoxlexError("A screen needs a control. Give its label with --control.")
        study = super()._open(input)
        study.check_groups()
        self.control = str(study.class_named(self.settings.control))
        design_screen(
            study, self.control, self.settings.batch
        )  # A bad design is refused before the long work.
        return study


def _caveats(ranking: pd.DataFrame) -> list[str]:
    """What the numbers of replicates do not allow."""
    notes = []
    if untested := ranking["label"][~ranking["tested"]].tolist():
        notes.append(
            f"Ranked but untested: {some_of(untested, most=10)}. A test needs at least two groups of the "
            "condition, and two of the control in the same batches."
        )
    if unchecked := int((ranking["status"].eq(HIT) & ranking["technical_share"].isna()).sum()):
        notes.append(
            f"Only the {MOST_CHECKED} leading hits were checked for a technical cause; {unchecked:,} were "
            "not."
        )
    needed = ALPHA / max(1, ranking["tested"].sum())
    if weak := ranking["label"][(ranking["smallest_p"] > needed) & ~(ranking["q_value"] <= ALPHA)].tolist():
        notes.append(
            f"A condition that alone has an effect needs p ≤ {needed:.2g} to be a hit. The replicates of "
            f"{some_of(weak, most=5)} are too few to reach that, whatever the images show. More control "
            "wells help every condition."
        )
    return notes
