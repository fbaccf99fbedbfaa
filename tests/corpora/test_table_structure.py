"""Tests for tables with several sheets, regions, times and channels, and for their limits."""

import io
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from harness.label_files import build_opendocument, build_workbook, list_spans, scan_files
from ser.audio.encode import to_wav

SPANS = [(0.5, 2.3, "", {"emotion": "angry"}), (2.8, 5, "", {"emotion": "sad"})]


def list_labels(scan):
    assert not scan.rejection_reason, scan.rejection_reason
    return [entry.labels for entry in scan.entries.values()]


def build_silence(duration_s, channel_count=1):
    return to_wav(np.zeros((channel_count, 16_000 * duration_s), np.float32))


def build_parquet(**columns):
    file = io.BytesIO()
    pd.DataFrame(columns).to_parquet(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "file,offset,duration,emotion\na.wav,0.5,1.8,angry\na.wav,2.8,2.2,sad"),
        ("t.csv", "file,onset,offset,emotion\na.wav,0.5,2.3,angry\na.wav,2.8,5,sad"),
        ("t.csv", "file,start_ms,duration_ms,emotion\na.wav,500,1800,angry\na.wav,2800,2200,sad"),
        (
            "manifest.json",
            '{"audio_filepath": "/data/a.wav", "offset": 0.5, "duration": 1.8, "label": "angry"}\n'
            '{"audio_filepath": "/data/a.wav", "offset": 2.8, "duration": 2.2, "label": "sad"}',
        ),
        (
            "t.parquet",
            build_parquet(
                file=["a.wav"] * 2,
                start=pd.to_timedelta([0.5, 2.8], "s"),
                end=pd.to_timedelta([2.3, 5], "s"),
                emotion=pd.Categorical(["angry", "sad"]),
            ),
        ),
    ],
    ids=range(5),
)
def test_read_corpus_locates_spans_by_offset_duration_or_end(name, content):
    assert list_spans(scan_files({name: content})) == SPANS


def test_duration_without_a_start_does_not_cut():
    assert list_labels(scan_files({"t.csv": "file,duration\na.wav,1.5"})) == [{"duration": "1.5"}, {}]


@pytest.mark.parametrize(("end", "span_count"), [("732", 0), ("730.5", 1), ("1500", 1)])
def test_times_of_the_source_recording_do_not_cut_a_clip_of_that_duration(end, span_count):
    scan = scan_files({"t.csv": f"file,start,end\na.wav,730,{end}", "a.wav": build_silence(2)})
    assert len(list_spans(scan)) == span_count
    assert ("Times" in scan.summarize_by_topic()) == (span_count == 0)


@pytest.mark.parametrize(("channel_count", "channels"), [(1, []), (2, [1])])
def test_channel_without_times_selects_a_channel_of_a_multichannel_file(channel_count, channels):
    scan = scan_files({"t.csv": "file,channel\na.wav,2", "a.wav": build_silence(1, channel_count)})
    assert [span.channel for span in scan.entries["a.wav"].spans] == channels


def test_rows_with_the_same_times_keep_their_channels_and_speakers():
    rows = ["0,Ann", "1,SPEAKER_00", "1,ann"]
    scan = scan_files(
        {"t.csv": "file,start,end,channel,speaker\n" + "\n".join(f"a.wav,1,2,{row}" for row in rows)}
    )
    assert [(span.channel, span.speaker) for span in scan.entries["a.wav"].spans] == [
        (0, "Ann"),
        (1, "a-SPEAKER_00"),
        (1, "Ann"),
    ]


def test_cells_keep_their_text():
    table = "file,speaker,transcript,valence,note\na.wav,Na,?,-0.8,NA\nb.wav,3.0,2.0,N/A,Na"
    scan = scan_files({"t.csv": table})
    assert list_labels(scan) == [
        {"speaker": "Na", "transcript": "?", "valence": "-0.8", "note": "NA"},
        {"speaker": "3", "transcript": "2.0", "note": "Na"},
    ]
    assert scan.describe_ignored_items() == "1 marker of a missing value: valence in t.csv"


def test_title_that_is_also_a_heading_is_not_the_header():
    assert list_labels(scan_files({"t.csv": "Recordings\nfile,emotion\na.wav,sad"})) == [
        {"emotion": "sad"},
        {},
    ]


def test_ignoring_the_file_column_is_rejected():
    assert (
        "file names"
        in scan_files({"t.csv": "file,emotion\na.wav,sad"}, columns={"file": "ignore"}).rejection_reason
    )


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (['"Go," he said.', "No."], ['"Go," he said.', "No."]),
        (['"Well', 'then"'], ['"Well', 'then"']),
        (['"say ""no"""', '"two\nlines"'], ['say "no"', "two\nlines"]),
    ],
)
def test_tsv_quotes_are_literal_unless_they_are_valid_quoting(texts, expected):
    scan = scan_files({"t.tsv": f"path\ttext\na.wav\t{texts[0]}\nb.wav\t{texts[1]}\n"})
    assert [labels["transcript"] for labels in list_labels(scan)] == expected


def test_common_voice_tables_are_merged():
    header = "client_id\tpath\tsentence\tgender\tlocale\n"
    row = 'id1\ta.wav\t"Go."\tfemale_feminine\tde\n'
    scan = scan_files(
        {
            "validated.tsv": header + row,
            "train.tsv": header + row,
            "clip_durations.tsv": "clip\tduration[ms]\na.wav\t1500\n",
            "reported.tsv": "sentence\treason\nGo.\tgrammar\n",
        }
    )
    assert list_labels(scan)[0] == {
        "speaker": "id1",
        "transcript": '"Go."',
        "sex": "f",
        "language": "de",
        "duration[ms]": "1500",
    }
    assert scan.failures == []
    assert "reported.tsv" in scan.describe_ignored_items()


def test_audformat_tables_are_joined_through_their_schemes():
    header = {
        "schemes": {"speaker": {"labels": "people"}, "emotion": {"labels": {"1": "anger", "2": "sadness"}}},
        "tables": {
            "files": {"columns": {"speaker": {"scheme_id": "speaker"}}},
            "emotion": {"columns": {"emotion": {"scheme_id": "emotion"}}},
        },
    }
    scan = scan_files(
        {
            "db.yaml": json.dumps(header),
            "db.people.csv": "speaker,gender,note\n7,female,actor",
            "db.files.parquet": build_parquet(file=["a.wav"], speaker=[7], note=["loud"]),
            "db.emotion.csv": "file,start,end,emotion\na.wav,0.5,2.3,1\na.wav,2.8,5,2",
        }
    )
    assert list_spans(scan) == SPANS
    assert list_labels(scan)[0] == {"speaker": "7", "sex": "f", "note": "loud", "speaker.note": "actor"}
    assert scan.describe_ignored_items() == ""


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_label_studio_regions_become_spans(form):
    regions = [{"start": 0.5, "end": 2.3, "channel": 0}, {"start": 2.8, "end": 5, "channel": 0}]
    labels = [region | {"labels": [word]} for region, word in zip(regions, ["Angry", "Sad"], strict=True)]
    texts = [region | {"text": [text]} for region, text in zip(regions, ["go", "no"], strict=True)]
    audio = "/data/upload/1/0a1b2c3d-my_talk.wav"
    results = [{"from_name": "label", "value": value} for value in labels]
    results += [{"from_name": "transcription", "value": value} for value in texts]
    flat = {"audio": audio, "label": labels, "transcription": ["go", "no"]}
    files = {
        "json": {
            "t.json": json.dumps([{"data": {"audio": audio}, "annotations": [{"result": results}]}], indent=1)
        },
        "json-min": {"t.json": json.dumps([flat])},
        "csv": {"t.csv": pd.DataFrame([flat]).map(json.dumps).assign(audio=audio).to_csv(index=False)},
    }[form]
    assert list_spans(scan_files(files | {"my talk.wav": b""}), "my talk.wav") == [
        (0.5, 2.3, "", {"emotion": "angry", "transcript": "go"}),
        (2.8, 5, "", {"emotion": "sad", "transcript": "no"}),
    ]


def test_workbook_sheets_are_all_read_or_counted():
    def edit(workbook):
        workbook["first"].merge_cells("B2:B3")
        workbook["old"].sheet_state = "hidden"

    sheets = {
        "first": [["file", "speaker", "take"], ["a.wav", "Karl", 2], ["b.wav", None, "2.0"]],
        "second": [["file", "emotion"], ["b.wav", "sad"]],
        "old": [["file", "emotion"], ["b.wav", "happy"]],
        "about": [["Recorded in May"]],
    }
    scan = scan_files({"labels.xlsx": build_workbook(sheets, edit)})
    assert list_labels(scan) == [
        {"speaker": "Karl", "take": "2"},
        {"speaker": "Karl", "take": "2.0", "emotion": "sad"},
    ]
    assert scan.describe_ignored_items() == (
        "2 rows in a hidden sheet: labels.xlsx, sheet old; "
        "1 row in a table that names none of these files: labels.xlsx, sheet about"
    )


def format_opendocument_row(*cells, attributes=""):
    elements = (
        cell if cell.startswith("<") else f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>"
        for cell in cells
    )
    return f"<table:table-row {attributes}>{''.join(elements)}</table:table-row>"


def test_opendocument_merged_and_repeated_cells_are_read():
    merged = (
        '<table:table-cell table:number-rows-spanned="2"><text:p>Ann<text:s/>Lee</text:p></table:table-cell>'
    )
    blank = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = [
        format_opendocument_row("file", "speaker", "start"),
        format_opendocument_row(
            "a.wav", merged, '<table:table-cell office:time-value="PT00H01M01.5S"/>', blank
        ),
        format_opendocument_row("b.wav", "<table:covered-table-cell/>"),
        format_opendocument_row(blank, attributes='table:number-rows-repeated="1000000"'),
    ]
    scan = scan_files({"t.ods": build_opendocument("".join(rows))})
    assert [(start_s, speaker) for start_s, _, speaker, _ in list_spans(scan)] == [(61.5, "Ann Lee")]
    assert list_labels(scan)[1] == {"speaker": "Ann Lee"}


def test_workbooks_over_the_cell_limit_are_rejected_before_allocation():
    workbook = build_workbook(
        {"a": [["file"], ["a.wav"]]}, lambda book: book["a"].cell(1_048_576, 16_384, "x")
    )
    for name in ("t.xlsx", "t.xls"):
        assert "1,048,576 rows of 16,384 columns" in scan_files({name: workbook}).rejection_reason
    cell = '<table:table-cell table:number-columns-repeated="16000" office:value="1"/>'
    rows = format_opendocument_row(cell, attributes='table:number-rows-repeated="1000000"')
    assert "over the limit" in scan_files({"t.ods": build_opendocument(rows)}).rejection_reason


@pytest.mark.parametrize("header", ["time,x,y", "path,x,y"])
def test_unrelated_table_is_counted_without_holding_its_rows(header):
    table = f"{header}\n" + "".join(f"{index}.png,1.5,2.5\n" for index in range(10_000))
    scan_files({"t.csv": table[:100]})
    tracemalloc.start()
    scan = scan_files({"t.csv": table})
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scan.describe_ignored_items() == "10,000 rows in a table that names none of these files: t.csv"
    assert scan.failures == []
    assert peak_bytes < 10 * len(table)
