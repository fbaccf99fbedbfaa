"""Tests for the headings, times and workbooks that other tools and people write."""

import datetime
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlwt

from harness.label_files import build_textgrid, build_workbook, list_spans, scan_files
from ser.audio.encode import to_wav

ANGRY_SPAN = (0.5, 2.3, "", {"emotion": "angry"})
STEREO = to_wav(np.zeros((2, 16_000 * 3), np.float32))


@pytest.mark.parametrize(
    ("headings", "times"),
    [
        ("start_ms,stop_ms", "500,2300"),
        ("start_ms,stop_ms", "500.000,2300.000"),
        ("start_ms,stop_ms", '"500,000","2300,000"'),
        ("start_ms,stop_ms", '500,"2,300.0"'),
        ("start_ms,stop_ms", "500,2 300"),
        ("start,end", "0.500 s,2.300 s"),
        ("from_millis,to_millis", "500,2300"),
        ("segment_start_time,segment_end_time", "0.5,2.3"),
        ("t_start,t_end", "0.5,2.3"),
        ("Start (in seconds),Finish (in seconds)", "0.5,2.3"),
        ("seg_offset,length", "0.5,1.8"),
        ("Begin Time - hh:mm:ss.ms,End Time - hh:mm:ss.ms", "00:00:00.500,00:00:02.300"),
        ("Begin Time - ss.msec,Begin Time - msec,End Time - ss.msec,End Time - msec", "0.5,500,2.3,2300"),
    ],
)
def test_time_headings_locate_span(headings, times):
    [(start_s, end_s, *_)] = list_spans(scan_files({"t.csv": f"file,{headings}\na.wav,{times}"}))
    assert (start_s, end_s) == (0.5, 2.3)


@pytest.mark.parametrize("end_ms", ["1.234.567", '"1,234,567"', '"1.234.567,0"', "1'234'567"])
def test_repeated_separator_groups_thousands(end_ms):
    [(_, end_s, *_)] = list_spans(scan_files({"t.csv": f"file,start_ms,end_ms\na.wav,500,{end_ms}"}))
    assert end_s == 1234.567


def test_times_in_samples_are_reported():
    scan = scan_files({"t.csv": "file,start_sample,end_sample\na.wav,8000,16000"})
    assert "No clip is cut by start_sample, end_sample" in scan.summarize_by_topic()["Times"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,start,until\na.wav,0,2\na.wav,3,5", "no column of ends"),
        ('file,start_ms,end_ms\na.wav,"1,500","20,300"', "comma may separate thousands"),
        ("file,start_ms,end_ms\na.wav,500,2.300", "point may separate thousands"),
        ("file,start_s,duration_ms\na.wav,0.5,1.800", "point may separate thousands"),
        (
            "file,emotion,speaker\na.wav,sad,Ann\nfile,speaker,emotion\nb.wav,Bob,sad",
            "Line 3 of t.csv is a second",
        ),
    ],
)
def test_ambiguous_table_is_rejected(table, message):
    assert message in scan_files({"t.csv": table}).rejection_reason


def test_table_points_are_counted_and_negative_start_is_cut():
    scan = scan_files({"t.csv": "file,start,end\na.wav,-0.01,1\na.wav,2,2\na.wav,-2,-1"})
    assert list_spans(scan) == [(0, 1, "", {})]
    assert scan.describe_ignored_items() == (
        "1 point outside every span: t.csv; 1 row before the recording's start: t.csv"
    )


def test_column_called_source_does_not_disable_times():
    [(start_s, end_s, *_)] = list_spans(scan_files({"t.csv": "file_name,source,start,end\na.wav,radio,1,2"}))
    assert (start_s, end_s) == (1, 2)


@pytest.mark.parametrize(
    ("columns", "cells", "channel"),
    [
        ("start,end,channel", "0,1,Right", 1),
        ("channel", "B", 1),
        ("start,end,channel_id", "0,1,2", 1),
        ("start,end,channel_id", "0,1,UC42x", -1),
    ],
)
def test_channel_is_selected_by_name_or_number(columns, cells, channel):
    scan = scan_files({"t.csv": f"file,{columns}\na.wav,{cells}", "a.wav": STEREO})
    assert [span.channel for span in scan.entries["a.wav"].spans] == [channel]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["speaker_0", "speaker_1", "speaker_0", "speaker_0"], "b-speaker_0"),
        (["Speaker 1", "Speaker 2", "Speaker 2", "speaker 1"], "b-speaker 1"),
        (["spk1", "spk2", "spk3", "spk4"], "spk4"),
        (["spk1", "spk1", "spk1", "spk1"], "spk1"),
    ],
)
def test_table_speakers_are_local_if_numbered_per_recording(names, expected):
    rows = [f"{'aabb'[index]}.wav,{index},{index + 1},{name}" for index, name in enumerate(names)]
    *_, (_, _, speaker, _) = list_spans(
        scan_files({"t.csv": "\n".join(["file,start,end,speaker", *rows])}), "b.wav"
    )
    assert speaker == expected


@pytest.mark.parametrize(
    "label_files",
    [
        {"ann/labels.csv": "file,emotion\n1.wav,sad\n2.wav,sad"},
        {"ann/1.TextGrid": build_textgrid(("emotion", [(0, 1, "sad")]))},
        {"grids/ann/1.TextGrid": build_textgrid(("emotion", [(0, 1, "sad")]))},
    ],
)
def test_labels_of_missing_file_do_not_go_to_another_directory(label_files):
    scan = scan_files({"ann/2.wav": b"", "bob/1.wav": b""} | label_files)
    assert scan.entries["bob/1.wav"].labels == {}
    assert scan.entries["bob/1.wav"].spans == []
    assert len(scan.failures) == 1


def test_damaged_manifest_fails_and_settings_do_not():
    scan = scan_files({"m.json": '{"audio_filepath": "a.wav"}\n{"audio_', "config.json": '{\n"rate": 1\n}'})
    assert scan.failures == ["Line 2 of m.json is not a JSON object. Fix or remove it."]


def build_region(label, channel=0):
    return {"start": 0.5, "end": 2.3, "channel": channel, "labels": [label]}


def test_label_studio_regions_keep_speakers_of_the_same_times_and_split_channels():
    records = [
        {"audio": "a.wav", "label": [build_region("Speaker 1"), build_region("Speaker 2")]},
        {"audio": "b.wav", "label": [build_region("Sad", channel=1)]},
    ]
    for name, content in [
        ("t.json", json.dumps(records)),
        ("t.csv", pd.DataFrame(records).to_csv(index=False)),
    ]:
        spans = scan_files({name: content}).entries["a.wav"].spans
        assert [(span.speaker, span.channel) for span in spans] == [("a-Speaker 1", 0), ("a-Speaker 2", 0)]


def test_workbook_header_may_have_two_rows():
    def merge_header(workbook):
        for cells in ("A1:A2", "B1:C1", "D1:D2"):
            workbook["one"].merge_cells(cells)

    rows = [["file", "Time", None, "emotion"], [None, "start", "end"], ["a.wav", 0.5, 2.3, "angry"]]
    files = {"t.xlsx": build_workbook({"one": rows}, merge_header), "~$t.xlsx": b"Excel's lock"}
    assert list_spans(scan_files(files)) == [ANGRY_SPAN]


def test_workbook_formulas_without_a_value_and_errors_are_counted():
    rows = [["file", "emotion", "take"], ["a.wav", "=LOWER(C1)", "#N/A"], ["b.wav", "sad", "=1+1"]]
    source = zipfile.ZipFile(io.BytesIO(build_workbook({"one": rows})))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"<f>1+1</f>", b"<f>1+1</f><v>2</v>"))
    assert scan_files({"t.xlsx": file.getvalue()}).describe_ignored_items() == (
        "1 formula that no spreadsheet program has computed: t.xlsx; 1 marker of a missing value: take in t.xlsx"
    )


def build_xls(fill_sheet, sheet_count=1):
    workbook = xlwt.Workbook()
    for index in range(sheet_count):
        fill_sheet(workbook.add_sheet(f"sheet {index}"))
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def test_xls_is_read_with_merged_cells_times_and_a_far_cell():
    def fill_sheet(sheet):
        for column, heading in enumerate(["file", "start", "end", "take"]):
            sheet.write(0, column, heading)
        sheet.write_merge(1, 2, 0, 0, "a.wav")
        for row in (1, 2):
            sheet.write(row, 1, row)
            sheet.write(row, 2, datetime.time(0, 1, row), xlwt.easyxf(num_format_str="mm:ss"))
        sheet.write(1, 3, 2)
        sheet.write(65_535, 255, "far")

    data = build_xls(fill_sheet)
    scan = scan_files({"t.xls": data})
    assert list_spans(scan) == [(1, 61, "", {"take": "2"}), (2, 62, "", {})]
    assert "1 cell without a heading" in scan.describe_ignored_items()
    assert "cannot be read as a spreadsheet" in scan_files({"t.xls": data[:700]}).rejection_reason


def test_xls_over_the_cell_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("ser.corpora.formats.sheets.MAX_WORKBOOK_CELLS", 500)
    data = build_xls(lambda sheet: sheet.write(0, 255, "far"), sheet_count=2)
    assert "512 cells or more" in scan_files({"t.xls": data}).rejection_reason
