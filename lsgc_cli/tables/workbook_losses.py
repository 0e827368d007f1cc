"""What a workbook loses when openpyxl loads it and saves it again.

openpyxl warns of some things that it drops. The others are found by comparing the two files.
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable

_RELATIONSHIP = re.compile(rb"""\sType=["'][^"']*/(\w+)["']""")
_SHAPE = re.compile(rb"<(?:\w+:)?(?:sp|cxnSp)[\s>]")
_EXTENSION = re.compile(r"(.+) extension is not supported")
_REMOVAL = re.compile(r"removed|discarded|dropped|ignored|treated as an error")
"""How openpyxl's other warnings say that something is gone."""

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
_NOT_MISSED = re.compile(
    r"calcChain|sharedStrings|printerSettings|thumbnail|person|drawing|vmlDrawing|Unknown"
    r"|Ignored Error|chart(Color)?Style|diagram(?!Data)\w+|activeX\w+|\w+(Cache|Props)"
)
"""Kinds that a spreadsheet makes again, or that only serve another kind which is named."""


def losses(before: bytes, after: bytes, warnings: Iterable[str]) -> list[str]:
    """What the workbook `after` lacks of `before`, given the warnings of openpyxl on the way."""
    contents = _contents(before)
    kinds, remarks = list(contents - _contents(after)), []
    for warning in warnings:
        if extension := _EXTENSION.match(warning):
            kinds.append(extension[1])
        elif _REMOVAL.search(warning):
            remarks.append(" ".join(warning.split()).rstrip("."))
    names = {_PLAIN_NAMES.get(kind, kind) for kind in kinds if not _NOT_MISSED.fullmatch(kind)}
    found = [f"these are left out: {', '.join(sorted(names))}"] if names else []
    if contents["chart"]:
        found.append("charts may lose their style")
    if remarks:
        others = f", and {len(remarks) - 1} more such" if len(remarks) > 1 else ""
        found.append(f'openpyxl says "{remarks[0]}"{others}')
    return found


def _contents(workbook: bytes) -> Counter[str]:
    """How many parts of each kind a workbook refers to, and how many shapes it draws."""
    kinds: Counter[str] = Counter()
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        for name in archive.namelist():
            if name.endswith(".rels"):
                kinds.update(kind.decode() for kind in _RELATIONSHIP.findall(archive.read(name)))
            elif name.startswith("xl/drawings/"):
                kinds["shape"] += len(_SHAPE.findall(archive.read(name)))
    return kinds
