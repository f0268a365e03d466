"""What the columns of a listing mean, given the options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.text import printable
from voxlex.settings import Settings
from voxlex.study.listing import patterns
from voxlex.study.listing.paths import Locator
from voxlex.study.listing.records import Listing, Record, column_key
from voxlex.study.remarks import Remarks

_MASK_COLUMNS = ("mask", "objects")
_FILE_COLUMNS = (*_MASK_COLUMNS, "nucleus_mask")


@dataclass(frozen=True, kw_only=True)
class Row:
    """One listed image.

    Attributes
    ----------
    label, group
        Their cells, which `joined_names` makes one name of.
    mask
        A file, or the name of a label image that an OME-Zarr keeps with the image.
    objects
        Whether the mask is a label image and not a region.
    nucleus_mask
        The file that marks the nuclei.
    cells
        The other columns.
    """

    origin: str
    path: Path
    listed_path: str
    label: tuple[str, ...]
    group: tuple[str, ...]
    mask: Path | str | None
    objects: bool
    nucleus_mask: Path | None
    cells: dict[str, str]


def read_rows(listing: Listing, options: Settings, remarks: Remarks, *, labelled: bool) -> list[Row]:
    records = listing.records
    if options.slice_pattern:
        records = _stacked(records, options.slice_pattern, remarks)
    if options.name_pattern:
        records = _with_name_fields(records, options.name_pattern, remarks)
    if not records:
        return []
    reader = _RowReader(listing, records, options, remarks, labelled)
    rows = []
    for record in records:
        with remarks.collecting(record.origin):
            rows.append(reader.read(record))
    return rows


class _RowReader:
    def __init__(
        self,
        listing: Listing,
        records: list[Record],
        options: Settings,
        remarks: Remarks,
        labelled: bool,
    ) -> None:
        self.listing, self.options, self.remarks, self.labelled = listing, options, remarks, labelled
        self.locator = Locator(listing.folder, remarks)
        self.filled = {name: None for record in records for name, cell in record.cells.items() if cell}
        self.label_columns = self._columns(options.label, "label")
        # A file's scenes need no column.
        grouping = [name for name in options.group if name != "scene" or self._column(name)]
        self.group_columns = self._columns(grouping, "group")
        self.mask_option = options.mask or options.objects
        self.mask_column = self._column(self.mask_option or "")
        self.nucleus_column = self._column("nucleus_mask")
        if labelled and not self.label_columns and not options.frame_labels:
            raise VoxlexError(*remarks.problems, self._no_labels())

    def read(self, record: Record) -> Row:
        cells = record.cells
        if not cells["path"]:
            raise VoxlexError("it names no image. Fill in its path, or delete the row.")
        # Everything is tried before anything is raised, so that one pass shows all that is wrong with a row.
        found = Remarks()
        with found.collecting():
            path = self.locator.locate(cells["path"])
        with found.collecting():
            label = self._cells(cells, self.label_columns, required=self.labelled)
        with found.collecting():
            group = self._cells(
                cells, self.group_columns, required=self.labelled and bool(self.listing.sheet)
            )
        with found.collecting():
            mask, objects = self._mask(cells)
        with found.collecting():
            nucleus = cells.get(self.nucleus_column or "")
            nucleus_mask = self.locator.locate(nucleus) if nucleus else None
        if found.problems:
            raise VoxlexError(*found.problems)
        used = {
            "path",
            "label",
            "group",
            *_MASK_COLUMNS,
            *self.label_columns,
            self.mask_column,
            self.nucleus_column,
        }
        return Row(
            origin=record.origin,
            path=path,
            listed_path=printable(cells["path"]),
            label=label,
            group=group,
            mask=mask,
            objects=objects,
            nucleus_mask=nucleus_mask,
            cells={name: printable(cells.get(name, "")) for name in self.filled if name not in used},
        )

    def _column(self, wanted: str) -> str | None:
        return next((name for name in self.filled if column_key(name) == column_key(wanted)), None)

    def _columns(self, wanted: Sequence[str], default: str) -> list[str]:
        if absent := [name for name in wanted if self._column(name) is None]:
            raise VoxlexError(
                *self.remarks.problems,
                f"--{default} names the column '{absent[0]}', which is absent or empty. "
                f"Choose from: {some_of(list(self.filled), most=30)}.",
            )
        return [column for name in wanted or [default] if (column := self._column(name))]

    def _no_labels(self) -> str:
        if self.listing.sheet:
            return (
                f"{self.listing.sheet.name} has no labels. Add a 'label' column, or name the column of "
                f"conditions with --label. Its columns are: {some_of(list(self.filled), most=30)}."
            )
        return (
            f"The images in {self.listing.folder} have no labels. Put each class in a folder of its own, "
            "list them in a sample sheet, or take labels from file names with --name-pattern '{label}_*'."
        )

    def _cells(self, cells: dict[str, str], columns: list[str], *, required: bool) -> tuple[str, ...]:
        empty = [column for column in columns if not cells.get(column)]
        if empty and required:
            fix = "Fill it in" if self.listing.sheet else "Move it into a class folder"
            raise VoxlexError(f"{cells['path']} has no {empty[0]}. {fix}, or leave the image out.")
        return () if empty else tuple(printable(cells[column]) for column in columns)

    def _mask(self, cells: dict[str, str]) -> tuple[Path | str | None, bool]:
        if self.mask_option and self.mask_column is None:
            return self.mask_option, bool(self.options.objects)
        given = [
            name for name in ([self.mask_column] if self.mask_column else _MASK_COLUMNS) if cells.get(name)
        ]
        if len(given) > 1:
            raise VoxlexError(
                f"{cells['path']} has both a region and objects. Choose with --mask mask or --objects "
                "objects."
            )
        if not given:
            return None, False
        objects = bool(self.options.objects) if self.mask_option else given == ["objects"]
        return self.locator.locate(cells[given[0]]), objects


def _with_name_fields(records: Iterable[Record], pattern: str, remarks: Remarks) -> list[Record]:
    patterns.check_name_pattern(pattern)
    extended = []
    for record in records:
        with remarks.collecting(record.origin):
            fields = patterns.name_fields(pattern, record.cells["path"].replace("\\", "/"))
            extended.append(replace(record, cells={**record.cells, **fields, "path": record.cells["path"]}))
    return extended


def _stacked(records: Iterable[Record], pattern: str, remarks: Remarks) -> list[Record]:
    """One record a stack, whose path is a pattern that the reader of slices understands."""
    patterns.check_slice_pattern(pattern)
    stacks: dict[str, Record] = {}
    others = []
    for record in records:
        path = record.cells["path"].replace("\\", "/")
        if (template := patterns.stack_template(pattern, path)) is None:
            remarks.note("Files that do not fit the slice pattern are samples of their own.", path)
            others.append(record)
            continue
        cells = {name: cell for name, cell in record.cells.items() if cell} | {"path": template}
        for column in cells.keys() & _FILE_COLUMNS:
            cells[column] = patterns.mask_template(pattern, path, cells[column].replace("\\", "/"))
        first = stacks.get(template, replace(record, cells=cells))
        differing = {name for name in cells if first.cells.get(name, cells[name]) != cells[name]}
        if differing & {"label", "group", *_FILE_COLUMNS}:
            remarks.problem(
                f"The files of {template} differ in label, group or mask. Give them the same, or list the "
                "stack in one row."
            )
        stacks[template] = replace(first, cells=cells | first.cells | dict.fromkeys(differing, ""))
    if not stacks:
        raise VoxlexError(f"No file fits the slice pattern '{pattern}'. Write * for any part that varies.")
    return [*stacks.values(), *others]
