"""The page of each assay, which is loaded only by the command that needs it."""

from pkgutil import resolve_name

from voxlex.assays.experiment import Experiment
from voxlex.report.elements import Page

PAGES = {
    "run": "run.page:run_page",
    "demo": "run.page:run_page",
    "predict": "prediction:prediction_page",
    "profile": "profile:profile_page",
    "segment": "contact_sheet:segment_page",
    "compare": "compare:comparison_page",
    "chromatin": "chromatin:chromatin_page",
    "screen": "screen:screen_page",
}


def page_of(assay: Experiment) -> Page:
    return resolve_name(f"voxlex.report.{PAGES[assay.command]}")(assay)
