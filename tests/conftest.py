import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real images, which are not part of the project."""
    folder = os.environ.get("VOXLEX_DATA")
    if not folder:
        pytest.skip("VOXLEX_DATA does not name the folder of real images")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def no_figure_fails(request, caplog):
    """A figure that fails becomes a note, which would hide it from the tests."""
    yield
    messages = [record.getMessage() for when in ("setup", "call") for record in caplog.get_records(when)]
    if not request.node.get_closest_marker("breaks_a_figure"):
        assert [message for message in messages if "could not be drawn" in message] == []


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXLEX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of the time of a tiny run, so a test that needs no figure leaves it out."""
    monkeypatch.setattr("voxlex.report.page.draw_svg", lambda figure: "<svg/>")
