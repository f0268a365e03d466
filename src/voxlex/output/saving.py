"""The files of each assay."""

import os
import platform
import sys
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from voxlex import __version__
from voxlex.assays.chromatin.nuclei import MASK_CHANNELS
from voxlex.assays.experiment import Experiment
from voxlex.core.errors import VoxlexError
from voxlex.core.sample import MaskReading, Sample
from voxlex.core.text import printable
from voxlex.core.version import FORMAT
from voxlex.explain.examples import MAPS_A_CLASS, class_examples, end_to_end
from voxlex.io.maps import write_image, write_labels
from voxlex.io.regions import unpack_mask
from voxlex.io.stamps import stamp
from voxlex.io.tables import write_table
from voxlex.model.recipe import Recipe
from voxlex.model.scored import Scored
from voxlex.model.storage import MODEL_FILE, save_model
from voxlex.output.anndata import to_anndata
from voxlex.output.evidence import file_stem, write_evidence
from voxlex.output.folder import open_output
from voxlex.output.result import Result
from voxlex.output.sources import write_sources
from voxlex.report.elements import Page
from voxlex.report.page import render_page
from voxlex.report.pages import page_of
from voxlex.study.segmenting import label_image

# These lie at the top of the folder, and all other tables in tables/.
_MAIN_TABLES = ("predictions", "profiles", "ranking", "comparison", "chromatin", "samples")
_LIBRARIES = ("numpy", "numba", "scipy", "sklearn", "skimage", "tifffile", "torch", "xgboost")


def save(assay: Experiment, output: str | os.PathLike[str]) -> Result:
    """Write every result. The folder is claimed first, so that a bad one is refused before the long work."""
    if assay.path is not None and Path(assay.path).resolve() == Path(output).resolve():
        raise VoxlexError(
            f"{output} is the input, which voxlex never writes to. Give another folder with -o."
        )
    with open_output(Path(output), assay.command) as staging:
        Writer(assay, staging, Path(output).resolve()).write()
    return Result(output)


def write_report(folder: Path, page: Page) -> Path:
    """Write report.html, and each figure as SVG."""
    for name, content in render_page(page, folder).items():
        _made(folder / name).write_bytes(content)
    return folder / "report.html"


class Writer:
    """Writes an assay into `folder`, whose files will end up in `output`."""

    def __init__(self, assay: Any, folder: Path, output: Path) -> None:
        self.assay, self.folder, self.output, self.tables = assay, folder, output, dict(assay.tables)
        self.outlined: dict[str, Sample] = {}

    def write(self) -> None:
        assay = self.assay
        with assay.stage("write"):
            self._labels()
            _OWN_FILES[assay.command](self)
            for name, table in self.tables.items():
                path = _made(self.folder / ("" if name in _MAIN_TABLES else "tables") / f"{name}.csv")
                write_table(table, path)
                if "parquet" in assay.settings.export and table.columns.is_unique:
                    table.to_parquet(path.with_suffix(".parquet"), engine="pyarrow", index=False)
            if "h5ad" in assay.settings.export:
                self._h5ad()
        with assay.stage("report"):
            write_report(self.folder, page_of(assay))
        loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
        summary = {"format": FORMAT, **assay.summary}
        summary["versions"] = {"voxlex": __version__, "python": platform.python_version(), **loaded}
        summary["seconds"] = {stage: round(seconds, 3) for stage, seconds in assay.seconds.items()}
        layout = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY  # NaN becomes null.
        (self.folder / "summary.json").write_bytes(orjson.dumps(summary, default=str, option=layout))

    def _run(self) -> None:
        self._predictions(self.assay.validation)
        self._recipe(self.assay.recipe)
        save_model(self.assay.validation.final, self.folder / MODEL_FILE)

    def _predict(self) -> None:
        self._predictions(self.assay.classified[0])

    def _profile(self) -> None:
        self._recipe(self.assay.recipe)

    def _screen(self) -> None:
        self._recipe(self.assay.recipe)
        if (names := [hit.label for hit in self.assay.explained]) and self.assay.settings.maps != "none":
            scored, self.tables["maps"] = self.assay.shifts.mapped(
                names, every=self.assay.settings.maps == "all"
            )
            self._maps("maps", scored, range(len(scored.scores)))

    def _compare(self) -> None:
        for place, recipe in enumerate(self.assay.recipes.values(), start=1):  # A name may not suit a file.
            self._recipe(recipe, f"recipes/{place}.toml")

    def _chromatin(self) -> None:
        described = self.assay.described

        def write(index: int) -> str:
            sample = described.samples[index]
            name = f"masks/{file_stem(index, len(described.samples), sample.id)}.ome.tif"
            masks = unpack_mask(
                self.assay.each_nucleus[index].masks, (len(MASK_CHANNELS), *sample.shape)
            ).view("uint8")
            write_image(
                self.folder / name, masks, axes="CZYX", spacing=sample.spacing, channels=MASK_CHANNELS
            )
            return name

        self.tables["chromatin"] = self.tables["chromatin"].assign(heterochromatin=list(described.map(write)))

    def _segment(self) -> None:
        """A sheet with one row for each field that still has objects."""
        # Groups that voxlex found by itself are found again, and must not pass for the user's.
        study = self.assay.study
        given = bool(self.assay.settings.group) or (study.named and not study.group_columns)
        columns, rows = ("label", *["group"] * given, "scene", "frame"), []
        for one in {one.mask: one for one in self.outlined.values()}.values():
            # Relative if the two share a folder below the root, so that they can be moved together.
            near = one.path.parts[:2] == self.output.parts[:2]
            path = Path(os.path.relpath(one.path, self.output) if near else one.path)
            row = {"path": printable(path.as_posix()), "objects": f"labels/{one.mask and one.mask.name}"}
            if one.nucleus_mask:
                row["nucleus_mask"] = f"labels/{one.nucleus_mask.name}"
            row |= {name: cell for name in columns if (cell := getattr(one, name)) is not None}
            rows.append(
                row | {name: cell for name, cell in one.metadata.items() if name not in (*row, "object")}
            )
        self.tables["samples"] = pd.DataFrame(rows, dtype=object)

    def _labels(self) -> None:
        """For each segmented field, labels of the kept objects, and if they are cells of their nuclei."""
        fields = self.assay.objects.fields if self.assay.objects else ()

        def write(place: int) -> dict[str, Sample]:
            field, kept = fields[place].field, [one.sample for one in fields[place].objects if not one.reason]

            def written(kind: str) -> tuple[Path, MaskReading]:
                path = self.folder / "labels" / f"{file_stem(place, len(fields), field.id)}_{kind}.ome.tif"
                labels = label_image(field, kept, nuclei=kind == "nuclei")
                return path, MaskReading(stamp=stamp([write_labels(path, labels, spacing=field.spacing)]))

            files: dict[str, Any] = {"outline": None, "nucleus_outline": None}
            files["mask"], files["mask_reading"] = written("labels")
            if any(one.has_nucleus for one in kept):
                files["nucleus_mask"], files["nucleus_reading"] = written("nuclei")
            return {one.id: replace(one, **files) for one in kept}

        most = 8 * max((one.field.voxels for one in fields), default=0)
        for outlined in self.assay.executor.map(write, range(len(fields)), bytes_each=most):
            self.outlined |= outlined

    def _predictions(self, scored: Scored) -> None:
        samples, maps = scored.described.samples, self.assay.settings.maps
        examples = set(chain(*class_examples(scored, MAPS_A_CLASS, end_to_end).values()))
        if scored.has_maps:
            self._maps(
                "predictions", scored, {"all": range(len(samples)), "examples": examples, "none": ()}[maps]
            )
        if samples[0].image is None:  # Arrays cannot be found again.
            write_sources(self.folder, self.output, [self.outlined.get(one.id, one) for one in samples])

    def _maps(self, table: str, scored: Scored, mapped: Collection[int]) -> None:
        with self.assay.stage("map"):
            self.tables[table] = self.tables[table].assign(map=write_evidence(self.folder, scored, mapped))

    def _recipe(self, recipe: Recipe, name: str = "recipe.toml") -> None:
        _made(self.folder / name).write_text(
            recipe.to_toml(self.assay.settings.stated(self.assay.command)), "utf-8"
        )

    def _h5ad(self) -> None:
        data = to_anndata(self.assay, self.tables.get("predictions", self.assay.described.table()))
        for name in ("pca", "umap", "umap3d") if "embedding" in self.tables else ():
            if not (axes := self.tables["embedding"].filter(regex=rf"^{name}_\d$")).empty:
                data.obsm[f"X_{name}"] = axes.to_numpy("float32")
        data.write_h5ad(self.folder / "profiles.h5ad")


_OWN_FILES = {
    "run": Writer._run,
    "demo": Writer._run,
    "predict": Writer._predict,
    "profile": Writer._profile,
    "screen": Writer._screen,
    "compare": Writer._compare,
    "chromatin": Writer._chromatin,
    "segment": Writer._segment,
}


def _made(path: Path) -> Path:
    """The path, once its folder exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
