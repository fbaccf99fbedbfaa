"""Builders of annotation files and spreadsheets, for tests of the corpus import."""

import io
import zipfile
from xml.sax.saxutils import escape, quoteattr

import openpyxl

from ser.corpora.corpus_scan import LabelMapping
from ser.corpora.labelled_files import read_corpus
from ser.corpora.sources import index_uploaded_files


def index_files(files):
    return index_uploaded_files(
        (name, data.encode() if isinstance(data, str) else data) for name, data in files.items()
    )


def scan_files(files, **overrides):
    """Scan `files`, a mapping from path to text or bytes, with an empty a.wav and b.wav unless it has those."""
    return read_corpus(index_files({"a.wav": b"", "b.wav": b""} | files), LabelMapping(**overrides))


def list_spans(scan, path="a.wav"):
    """Return (start_s, end_s, speaker, labels) for each span of `path`."""
    assert not scan.rejection_reason, scan.rejection_reason
    return [(span.start_s, span.end_s, span.speaker, dict(span.labels)) for span in scan.entries[path].spans]


def build_textgrid(*tiers):
    """Return a short TextGrid of (name, entries) pairs. An entry is (start, end, text), or (time, text)."""

    def format_value(value):
        return '"{}"'.format(value.replace('"', '""')) if isinstance(value, str) else str(value)

    lines = ['File type = "ooTextFile"\nObject class = "TextGrid"\n\n0 100 <exists>', str(len(tiers))]
    for name, entries in tiers:
        tier_class = "TextTier" if entries and len(entries[0]) == 2 else "IntervalTier"
        rows = [(tier_class, name, 0, 100, len(entries)), *entries]
        lines += (" ".join(map(format_value, row)) for row in rows)
    return "\n".join(lines)


def build_elan(*tiers, media=()):
    """Return an EAF file of (attributes, entries) pairs, and of a mapping of attributes for each linked file.

    An entry is (start, end, text) in seconds, or (parent's id, text). Annotation n of tier t has the id "t/n".
    """

    def format_attributes(attributes):
        return " ".join(f"{name}={quoteattr(str(value))}" for name, value in attributes.items())

    slots = []
    tier_elements = []
    for attributes, entries in tiers:
        annotations = []
        for index, (*anchor, text) in enumerate(entries):
            links = {"ANNOTATION_ID": f"{attributes['TIER_ID']}/{index}"}
            if len(anchor) == 1:
                tag = "REF_ANNOTATION"
                links["ANNOTATION_REF"] = anchor[0]
            else:
                tag = "ALIGNABLE_ANNOTATION"
                for number, time_s in enumerate(anchor, 1):
                    links[f"TIME_SLOT_REF{number}"] = f"ts{len(slots)}"
                    slots.append(
                        f'<TIME_SLOT TIME_SLOT_ID="ts{len(slots)}" TIME_VALUE="{round(1000 * time_s)}"/>'
                    )
            value = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>"
            annotations.append(f"<ANNOTATION><{tag} {format_attributes(links)}>{value}</{tag}></ANNOTATION>")
        tier_elements.append(f"<TIER {format_attributes(attributes)}>{''.join(annotations)}</TIER>")
    descriptors = "".join(f"<MEDIA_DESCRIPTOR {format_attributes(attributes)}/>" for attributes in media)
    return (
        f"<ANNOTATION_DOCUMENT><HEADER>{descriptors}</HEADER><TIME_ORDER>{''.join(slots)}</TIME_ORDER>"
        f"{''.join(tier_elements)}</ANNOTATION_DOCUMENT>"
    )


def build_workbook(sheets, edit=None):
    """Return an XLSX file with the rows of `sheets` by title. `edit` is called with the workbook before saving."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(workbook)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def build_opendocument(rows_xml):
    """Return an ODS file with one sheet. `rows_xml` uses the prefixes table, text and office."""
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("table", "text", "office")
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><table:table table:name="Sheet1">{rows_xml}</table:table>'
            "</office:document-content>",
        )
    return file.getvalue()
