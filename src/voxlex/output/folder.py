"""The output folder: one run at a time, a new result only when whole, and users' files untouched."""

import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from voxlex.core.errors import VoxlexError, some_of

STATE_FOLDER = ".voxlex"
# Checked before the long work starts; any other clash is found at its end.
_USUAL_FILES = (
    "report.html",
    "summary.json",
    "predictions.csv",
    "profiles.csv",
    "model.voxlex",
    "recipe.toml",
)


@contextmanager
def open_output(folder: Path, command: str) -> Iterator[Path]:
    """Yield a staging folder. If all goes well, its files then replace the earlier result in `folder`."""
    is_new, output = not folder.exists(), _Output(folder, command)
    try:
        output.state.mkdir(parents=True, exist_ok=True)
        lock = _locked(output.state)
    except Timeout:
        raise VoxlexError(
            f"Another voxlex run is writing to {folder}. Wait for it, or use another -o."
        ) from None
    except OSError as error:
        raise VoxlexError(
            f"{folder} cannot be written to ({error.strerror}). Give another folder with -o."
        ) from None
    try:
        output.begin()
        yield output.staging.resolve()
        output.commit()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise VoxlexError(
            f"There is no room left for {folder} or the cache ({error.strerror}). Free some space, or point "
            "VOXLEX_CACHE at a larger disk; the same command then carries on."
        ) from None
    finally:
        shutil.rmtree(output.staging, ignore_errors=True)
        lock.release()
        if not output.manifest.exists():
            shutil.rmtree(output.state, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()


def _locked(state: Path) -> BaseFileLock:
    """Cluster and network file systems often lack flock. A lock file that names its process then serves."""
    try:
        return FileLock(state / "lock").acquire(blocking=False).lock
    except (NotImplementedError, OSError) as error:
        if isinstance(error, Timeout):
            raise
        return SoftFileLock(state / "owner").acquire(blocking=False).lock


class _Output:
    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command
        self.state = folder / STATE_FOLDER
        self.staging = self.state / "unfinished"
        self.ready = self.state / "ready"
        self.manifest = self.state / "files.json"

    def begin(self) -> None:
        if self.ready.exists():  # The last run was killed while it moved its finished result into place.
            self._publish()
        record = self._record()
        if record["command"] != self.command:
            raise VoxlexError(
                f"{self.folder} holds a result of `voxlex {record['command']}`, which this would replace. "
                "Give another folder with -o."
            )
        self._refuse_strangers(_USUAL_FILES, record["files"])
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()

    def commit(self) -> None:
        earlier, files = self._record()["files"], _files_under(self.staging)
        self._refuse_strangers(files, earlier)
        # Until the swap is over, both results' files count as ours.
        self._write_record(files=sorted({*earlier, *files}), keep=files)
        self.staging.replace(self.ready)
        self._publish()

    def _publish(self) -> None:
        record = self._record()
        # The summary comes last, so that its presence marks a whole result.
        for name in sorted(_files_under(self.ready), key=lambda name: name == "summary.json"):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.ready / name).replace(self.folder / name)
        for name in set(record["files"]) - set(record["keep"]):
            self._remove(self.folder / name)
        self._write_record(command=record["command"], files=record["keep"], keep=record["keep"])
        shutil.rmtree(self.ready)

    def _remove(self, file: Path) -> None:
        if not file.resolve().is_relative_to(self.folder.resolve()):
            return
        file.unlink(missing_ok=True)
        with suppress(OSError):  # Folders go up to the first that still holds something.
            for parent in file.relative_to(self.folder).parents[:-1]:
                (self.folder / parent).rmdir()

    def _refuse_strangers(self, names: tuple[str, ...] | list[str], ours: list[str]) -> None:
        wanted = set(names) - set(ours)
        folders = {parent.as_posix() for name in wanted for parent in Path(name).parents}
        clashes = [name for name in wanted if (self.folder / name).exists()]
        clashes += [name for name in folders if (self.folder / name).is_file()]
        if clashes:
            raise VoxlexError(
                f"{self.folder} holds {some_of(sorted(clashes))}, which voxlex did not write and would "
                "replace. Move that away, or give another folder with -o."
            )

    def _record(self) -> dict:
        if not self.manifest.exists():
            return {"command": self.command, "files": [], "keep": []}
        try:
            return json.loads(self.manifest.read_bytes())
        except ValueError:
            raise VoxlexError(f"{self.manifest} is damaged. Give another folder with -o.") from None

    def _write_record(self, **record: str | list[str]) -> None:
        unfinished = self.manifest.with_suffix(".part")
        unfinished.write_text(json.dumps({"command": self.command} | record))
        unfinished.replace(self.manifest)


def _files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
