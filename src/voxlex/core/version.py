"""Which code is running."""

import hashlib
from functools import cache
from pathlib import Path

import voxlex

FORMAT = 2
"""Of the models, recipes and results that this version writes."""


@cache
def code_version() -> str:
    """The release and a digest of the source, so that edited code never meets an old entry."""
    digest = hashlib.sha256()
    for path in sorted(Path(voxlex.__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{voxlex.__version__}+{digest.hexdigest()[:12]}"
