"""Segmented objects, for checking by eye: outlined in their fields, and one by one."""

from voxlex.assays.experiment import Experiment
from voxlex.imaging.outlines import FIELD_SIDE, OBJECT_SIDE
from voxlex.report.elements import Bullets, Details, Element, Gallery, Note, Numbers, Page, Table, Text


def object_elements(assay: Experiment, *, folded: bool = True) -> list[Element]:
    """With `folded`, the pictures wait until the reader opens them."""
    if assay.objects is None:
        return []
    table, fields, methods = assay.objects.table, len(assay.objects.fields), assay.objects.methods
    shown = [field for field in assay.objects.fields if field.overview]
    dropped = table[~table["kept"]]
    counts = [(f"{len(table) - len(dropped):,}", "objects kept", ""), (f"{len(dropped):,}", "dropped", "")]
    found: list[Element] = [Numbers([(f"{fields:,}", "fields", ""), *counts] if fields else counts)]
    found += [Text(methods)] if methods else []
    if "label" in table and len(dropped):
        by_label = table.groupby("label")["kept"].agg(found="size", kept="sum").reset_index()
        found.append(
            Table(by_label, "Dropping more of one condition can by itself make the conditions differ.")
        )
    if len(dropped):
        found.append(Table(dropped[["id", "reason"]], "tables/objects.csv lists every object."))
    if not shown:
        return found
    sheet: list[Element] = [
        Text(
            "Kept objects are outlined in green, dropped ones in magenta, and the nuclei of cells in blue. "
            "An object's id, for --exclude, is its field's name with its number, as in "
            f"{table['id'].iloc[0]}."
        )
    ]
    pictures = [[one.picture for one in field.objects if one.picture] for field in shown]
    if (count := sum(map(len, pictures))) < len(table):
        sheet.append(
            Note(
                f"Shown are {len(shown):,} of the fields and {count:,} of the objects, "
                "with dropped ones preferred."
            )
        )
    for field, thumbnails in zip(shown, pictures, strict=True):
        sheet.append(Gallery(field.overview, field.field.id, FIELD_SIDE))
        sheet += [Gallery(thumbnails, width=OBJECT_SIDE)] if thumbnails else []
    return [*found, *([Details("Contact sheet", sheet)] if folded else sheet)]


def segment_page(assay: Experiment) -> Page:
    notes = list(assay.study.notes)
    if repeat := assay.findings["flags_to_repeat"]:
        notes.append(f"Give {repeat} again when you use samples.csv.")
    return Page(
        "Contact sheet",
        {"Objects": object_elements(assay, folded=False), "Notes": [Bullets(notes)] * bool(notes)},
    )
