"""OME-TIFF, in one file or many, and so Micro-Manager's stacks.

The XML is mapped to pages here because tifffile fills missing planes with zeros, and reads a member
without XML of its own as a single plane.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from voxlex.io.formats import ome_xml
from voxlex.io.formats.ome_xml import children, tag
from voxlex.io.formats.stored import Stored, Unreadable, check_scene_count, check_size, incomplete
from voxlex.io.formats.tiff_pages import PAGE_AXES, PageStack, is_colour, prepare


def scenes(path: Path) -> list[Stored]:
    """All scenes that a companion file lists."""
    return _FileSet(path, ElementTree.parse(path).getroot(), holder=path).scenes()


def scenes_of_tiff(path: Path, tiff: Any) -> list[Stored]:
    """The scenes with planes in this file; empty if its XML places no planes."""
    root = ElementTree.fromstring(tiff.ome_metadata)
    uuid, holder = root.get("UUID"), path
    for pointer in children(root, "BinaryOnly"):
        holder = _beside(path, pointer.attrib["MetadataFile"])
        _require_member(holder)
        if _is_companion(holder):
            root = ElementTree.parse(holder).getroot()
        else:
            with tifffile.TiffFile(holder) as master:
                root = ElementTree.fromstring(master.ome_metadata)
    return _FileSet(path, root, holder=holder, uuid=uuid, tiff=tiff).scenes()


def _is_companion(path: Path) -> bool:
    return path.suffix.lower() in (".ome", ".xml")


def _beside(path: Path, name: str) -> Path:
    """A member of a set. It lies in the set's folder or below, whatever path the XML gives."""
    listed = PureWindowsPath(name)
    return path.parent.joinpath(*([listed.name] if listed.anchor or ".." in listed.parts else listed.parts))


def _require_member(member: Path) -> None:
    if not member.is_file():
        raise Unreadable(
            f"belongs to a set of files, and {member.name} is missing. "
            "Keep the set together in one folder, under its original names."
        )


class _FileSet:
    """The files that one OME-XML document describes, seen from the one that was opened."""

    def __init__(
        self, path: Path, root: Element, *, holder: Path, uuid: str | None = None, tiff: Any = None
    ) -> None:
        self.path, self.root, self.holder = path, root, holder
        self.tiffs = {} if tiff is None else {path: tiff}
        listed = {element.text: element.get("FileName", "") for element in root.iter(tag(root, "UUID"))}
        # A renamed file still lists its old name. Its UUID identifies it, as does being the only file listed.
        alone = len(set(listed.values())) == 1 and holder == path and tiff is not None
        self.old_name = next(iter(listed.values())) if alone else listed.get(uuid)

    def scenes(self) -> list[Stored]:
        images = children(self.root, "Image")
        check_scene_count(len(images))
        placed = [(image, blocks) for image in images if (blocks := self._blocks(image))]
        # With one file a position, each file is its own sample and can take its own label.
        own = [(image, blocks) for image, blocks in placed if self.path in blocks]
        wells = ome_xml.wells(self.root)
        return [self._scene(image, blocks, wells.get(image.get("ID"))) for image, blocks in own or placed]

    def _blocks(self, image: Element) -> dict[Path, list[Element]]:
        """An image's TiffData elements, by the file that they point into."""
        blocks: dict[Path, list[Element]] = {}
        for block in image.iter(tag(image, "TiffData")):
            name = block[0].get("FileName", "") if len(block) else ""
            own = name in (self.old_name, self.path.name)
            member = self.holder if not name else self.path if own else _beside(self.path, name)
            blocks.setdefault(member, []).append(block)
        return blocks

    @contextmanager
    def _opened(self, member: Path) -> Iterator[Any]:
        """One member at a time, since a set may have more files than a process can hold open."""
        if member not in self.tiffs:
            _require_member(member)
            self.tiffs[member] = tifffile.TiffFile(member)
        tiff = self.tiffs[member]
        tiff.filehandle.open()
        try:
            yield tiff
        finally:
            if member != self.path:
                tiff.filehandle.close()

    def _scene(self, image: Element, blocks: dict[Path, list[Element]], well: str | None) -> Stored:
        pixels = children(image, "Pixels")[0]
        order = pixels.attrib["DimensionOrder"][::-1]
        sizes = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in order}
        check_size(order, list(sizes.values()))
        if folded := ome_xml.folded_axes(self.root, image) - {"C"}:
            raise Unreadable(
                f"folds another axis, such as angles or lifetimes, into {' and '.join(sorted(folded))}. "
                "Export the part that you need."
            )
        planes: dict[int, Any] = {}
        for member, elements in blocks.items():
            with self._opened(member) as tiff:
                layout = _set_layout(tiff, int(elements[0].get("IFD", 0)))
                grid = {axis: sizes[axis] for axis in order[:3]}
                grid["C"] = max(1, sizes["C"] // layout.samplesperpixel)
                for block in elements:
                    planes.update(_place(tiff, block, grid))
        total = math.prod(grid.values())
        if len(planes) < total:
            raise incomplete(f"it holds {len(planes)} of the {total} planes that its XML states")
        if (layout.imagelength, layout.imagewidth) != (sizes["Y"], sizes["X"]):
            raise incomplete(f"its pages are not the {sizes['Y']} × {sizes['X']} pixels that its XML states")
        stack = PageStack([planes[plane] for plane in range(total)], tuple(grid.values()))
        rgb = is_colour(layout) and grid["C"] == 1
        return Stored(
            axes=order[:3] + PAGE_AXES,
            shape=stack.shape,
            dtype=stack.dtype,
            read=stack.read,
            spacing=ome_xml.spacing(pixels),
            channels=ome_xml.channel_names(pixels),
            rgb=rgb,
            alpha=rgb and layout.samplesperpixel == 4,
            name=image.get("Name", ""),
            well=well,
            files=(*blocks, self.holder) if _is_companion(self.holder) else tuple(blocks),
        )


def _set_layout(tiff: Any, number: int) -> Any:
    """Parse one page in full, so that the pages after it need be parsed only for their offsets."""
    if not 0 <= number < len(tiff.pages):
        raise incomplete(f"{tiff.filename} has no page {number + 1}")
    tiff.pages.set_keyframe(number)
    tiff.pages.useframes = True
    return tiff.pages.keyframe


def _place(tiff: Any, block: Element, grid: dict[str, int]) -> Iterator[tuple[int, Any]]:
    """The pages of one TiffData element, each with its plane's number in the grid."""
    start = 0
    for axis, size in grid.items():
        index = int(block.get(f"First{axis}", 0))
        if not 0 <= index < size:
            return  # Left over from before a crop.
        start = start * size + index
    first, available = int(block.get("IFD", 0)), len(tiff.pages)
    count = int(block.get("PlaneCount") or block.get("NumPlanes") or "IFD" in block.attrib) or available
    for offset in range(min(count, available - first, math.prod(grid.values()) - start)):
        yield start + offset, prepare(tiff.pages[first + offset])
