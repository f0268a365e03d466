"""The model file: JSON and plain arrays in one zip."""

import dataclasses
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from voxlex import __version__
from voxlex.core.errors import VoxlexError
from voxlex.core.parts import State
from voxlex.core.plan import Plan
from voxlex.core.version import FORMAT
from voxlex.model.encoding import Encoding, FittedBlock
from voxlex.model.model import Model
from voxlex.model.recipe import Recipe
from voxlex.settings import Settings

MODEL_FILE = "model.voxlex"
MAX_MODEL_BYTES = 4 * 2**30
_HEADER = "model.json"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model that `load_model` and `voxlex predict` can open."""
    states = {"classifier": model.state, "familiar": model.familiar, "training": {"centre": model.centre}}
    for place, block in enumerate(model.encoding.blocks):
        states |= {f"codebook{place}": block.codebook, f"weighting{place}": block.weighting}
    header = {
        "format": FORMAT,
        "voxlex": __version__,
        "classes": model.classes,
        "recipe": model.recipe.to_dict(model.settings.stated("run")),
        "plan": dataclasses.asdict(model.plan),
        "columns": [[block.columns.start, block.columns.stop] for block in model.encoding.blocks],
        "arrays": {name: list(state) for name, state in states.items()},
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, state in states.items():
            for key, array in state.items():
                add_array(archive, f"{name}/{key}", array)


def add_array(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    """Append an array to a zip, as `numpy.load` reads it."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or the model in a run's output folder. No code in the file is ever run."""
    file = Path(path) / MODEL_FILE if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise VoxlexError(f"There is no model at {file}. Give the {MODEL_FILE} that `voxlex run` wrote.")
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise VoxlexError(
                    "it unpacks to over 4 GB, more than any model. Use the file that `run` wrote."
                )
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT:
                raise VoxlexError(f"its format is {header['format']}, from a newer voxlex. Upgrade voxlex.")
            states = {name: _read_state(archive, name, keys) for name, keys in header["arrays"].items()}
        return _assemble(header, states)
    except VoxlexError as error:
        raise VoxlexError(*(f"{file} cannot be opened: {problem}" for problem in error.problems)) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise VoxlexError(
            f"{file} is damaged or is not a voxlex model ({str(error).splitlines()[:1]}). "
            "Copy it again, or repeat the run that made it."
        ) from None


def _read_state(archive: zipfile.ZipFile, name: str, keys: list[str]) -> State:
    state = {}
    for key in keys:
        with archive.open(f"{name}/{key}.npy") as member:
            state[key] = np.lib.format.read_array(member, allow_pickle=False)
    return state


def _assemble(header: dict[str, Any], states: dict[str, State]) -> Model:
    (recipe, stated), plan = Recipe.parse(header["recipe"]), TypeAdapter(Plan).validate_python(header["plan"])
    blocks = tuple(
        FittedBlock(block, states[f"codebook{place}"], states[f"weighting{place}"], slice(*columns))
        for place, (block, columns) in enumerate(zip(recipe.blocks_for(plan), header["columns"], strict=True))
    )
    return Model(
        recipe=recipe,
        settings=Settings.of("run", {}, stated),
        plan=plan,
        classes=tuple(header["classes"]),
        encoding=Encoding(blocks),
        state=states["classifier"],
        centre=states["training"]["centre"],
        familiar=states["familiar"],
    )
