"""What a workbook loses when openpyxl loads it and saves it again.

openpyxl warns of some things that it drops. The others are found by comparing the two files.
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable

_RELATIONSHIP = re.compile(rb"""\sType=["'][^"']*/(\w+)["']""")
"""Matches the attribute `Type=".../image"` in a .rels file, and captures the kind of part."""
_SHAPE = re.compile(rb"<(?:\w+:)?(?:sp|cxnSp)[\s>]")
"""Matches the opening tag of a shape or a connecting line in a drawing, such as `<xdr:sp>`."""
_EXTENSION = re.compile(r"(.+) extension is not supported")
"""Matches openpyxl's warning that it drops an extension, and captures the extension's name."""
_REMOVAL = re.compile(r"removed|discarded|dropped|ignored|treated as an error")
"""Matches the words by which openpyxl's other warnings say that something is gone."""

_PLAIN_NAMES = {
    "shape": "text boxes and shapes",
    "image": "some pictures",
    "chart": "some charts",
    "chartEx": "some charts",
    "chartUserShapes": "text boxes and shapes",
    "diagramData": "SmartArt",
    "hyperlink": "some links",
    "vbaProject": "macros",
    "ctrlProp": "buttons and other controls",
    "control": "buttons and other controls",
    "oleObject": "embedded files",
    "package": "embedded files",
    "connections": "data connections",
    "queryTable": "data connections",
    "customXml": "custom XML",
    "slicer": "slicers",
    "threadedComment": "threads of comments (their text stays as notes)",
    "Data Validation": "some drop-down lists and other checks of input",
    "Conditional Formatting": "some conditional formats",
    "Sparkline Group": "sparklines",
    "Slicer List": "slicers",
    "Timeline Ref": "timelines",
    "timeline": "timelines",
}
"""A user's words for kinds of part and of extension. Any other kind goes by its own name."""
_NOT_REPORTED = re.compile(
    r"calcChain|sharedStrings|printerSettings|thumbnail|person|drawing|vmlDrawing|Unknown"
    r"|Ignored Error|chart(Color)?Style|diagram(?!Data)\w+|activeX\w+|\w+(Cache|Props)"
)
"""Matches the kinds that a spreadsheet rebuilds, or that only serve a kind which is reported."""


def losses(before: bytes, after: bytes, warnings: Iterable[str]) -> list[str]:
    """Return phrases that say what the saved workbook `after` lacks of the original, `before`.

    `warnings` holds the messages of the warnings that openpyxl gave while it loaded and saved.
    """
    parts_before = _count_parts(before)
    kinds = list(parts_before - _count_parts(after))
    remarks = []
    for warning in warnings:
        if extension := _EXTENSION.match(warning):
            kinds.append(extension[1])
        elif _REMOVAL.search(warning):
            remarks.append(" ".join(warning.split()).rstrip("."))
    names = {_PLAIN_NAMES.get(kind, kind) for kind in kinds if not _NOT_REPORTED.fullmatch(kind)}
    found = [f"these are left out: {', '.join(sorted(names))}"] if names else []
    if parts_before["chart"]:
        found.append("charts may lose their style")
    if remarks:
        others = f", and {len(remarks) - 1} more such" if len(remarks) > 1 else ""
        found.append(f'openpyxl says "{remarks[0]}"{others}')
    return found


def _count_parts(workbook: bytes) -> Counter[str]:
    """Count the parts of each kind that a workbook refers to, and the shapes that it draws."""
    kinds: Counter[str] = Counter()
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        for name in archive.namelist():
            if name.endswith(".rels"):
                kinds.update(kind.decode() for kind in _RELATIONSHIP.findall(archive.read(name)))
            elif name.startswith("xl/drawings/"):
                kinds["shape"] += len(_SHAPE.findall(archive.read(name)))
    return kinds
