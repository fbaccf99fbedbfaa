"""Tests of the import's invariant: each annotation, row and file is either read or counted as ignored."""

import io
import json
import zipfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.label_files import build_elan, build_textgrid, build_workbook, scan_files
from ser.corpora.labelled_files import read_corpus
from ser.corpora.sources import index_uploaded_files, open_corpus_files

TIER_NAMES = st.sampled_from(
    [
        "speaker",
        "transcript",
        "text",
        "words",
        "phones",
        "notes",
        "Karl",
        "Anna",
        "tx@Karl",
        "gloss@Anna",
        "to",
    ]
)
TIMES = st.tuples(st.integers(-3, 12), st.integers(0, 6)).map(lambda pair: (pair[0], sum(pair)))
TIERS = st.lists(st.tuples(TIER_NAMES | st.just("emotion"), st.lists(TIMES, max_size=4)), max_size=6)


def count_ignored(scan, units):
    counts = Counter()
    for (unit, _), sources in scan.ignored.counts.items():
        if unit in units:
            counts += sources
    return counts


def join_labels(labels):
    return " ".join(labels.values())


@pytest.mark.parametrize("suffix", ["TextGrid", "eaf", "txt"])
@given(TIERS, st.sampled_from([{}, {"text": "ignore"}, {"Karl": "turns"}]))
def test_each_annotation_labels_its_own_audio_or_is_counted(suffix, tier_times, columns):
    tiers = [
        (name, [(*times, f"w{tier_index}n{index}w") for index, times in enumerate(intervals)])
        for tier_index, (name, intervals) in enumerate(tier_times)
    ]
    if suffix == "eaf":
        tiers = list(dict(tiers).items())
    annotations = [annotation for _, entries in tiers for annotation in entries]
    content = {
        "TextGrid": build_textgrid(*tiers),
        "eaf": build_elan(*(({"TIER_ID": name}, entries) for name, entries in tiers)),
        "txt": "".join("{}\t{}\t{}\n".format(*annotation) for annotation in annotations),
    }[suffix]
    scan = scan_files({f"a.{suffix}": content}, columns=columns)
    assert not scan.rejection_reason
    entry = scan.entries["a.wav"]
    unread_count = 0
    for start_s, end_s, text in annotations:
        spans = [span for span in entry.spans if text in f"{span.speaker} {join_labels(span.labels)}"]
        assert all(span.start_s <= end_s and start_s <= span.end_s for span in spans)
        unread_count += not spans and text not in join_labels(entry.labels)
    assert count_ignored(scan, {"annotation", "point"}).total() == unread_count


ROWS = st.lists(
    st.tuples(st.sampled_from(["a.wav", "b.wav", "absent.wav", ""]), st.sampled_from(["", "1", "2"])),
    min_size=1,
    max_size=4,
)


@given(st.lists(st.tuples(st.sampled_from(["csv", "jsonl", "xlsx"]), st.booleans(), ROWS), max_size=3))
def test_each_table_row_is_read_or_counted(tables):
    files = {"README.md": "About"}
    notes = []
    for table_index, (suffix, is_preferred, rows) in enumerate(tables):
        header = ["file", "start", "note", "end"]
        records = [[*row, f"w{table_index}n{index}w", ""] for index, row in enumerate(rows)]
        is_preferred = is_preferred and not any("labels" in name for name in files)
        name = f"{'labels' if is_preferred else table_index}.{suffix}"
        notes += [(name, file, note) for file, _, note, _ in records]
        if suffix == "xlsx":
            files[name] = build_workbook({"one": [header, *records[:2]], "two": [header, *records[2:]]})
        elif suffix == "csv":
            files[name] = "\n".join(map(",".join, [header, *records]))
        else:
            files[name] = "\n".join(json.dumps(dict(zip(header, record, strict=True))) for record in records)
    scan = scan_files(files)
    assert not scan.rejection_reason
    read_notes = {
        (path, labels.get("note"))
        for path, entry in scan.entries.items()
        for labels in [entry.labels, *(span.labels for span in entry.spans)]
    }
    ignored_counts = count_ignored(scan, {"row", "value"})
    for name in files.keys() - {"README.md"}:
        unread_count = sum(table == name and (file, note) not in read_notes for table, file, note in notes)
        assert sum(count for source, count in ignored_counts.items() if name in source) == unread_count
    assert count_ignored(scan, {"file"}) == {"README.md": 1}


def test_linked_directories_are_read_and_other_paths_are_counted(tmp_path):
    root = tmp_path / "corpus"
    for path in ("elsewhere/1.wav", "corpus/sad/1.wav", "corpus/.old/1.wav"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    (root / "angry").symlink_to(tmp_path / "elsewhere")
    (root / "sad/loop").symlink_to(root)
    (root / "sad/2.wav").symlink_to(tmp_path / "deleted.wav")
    with open_corpus_files(root) as files:
        scan = read_corpus(files)
    assert {path: entry.labels for path, entry in scan.entries.items()} == {
        "angry/1.wav": {"emotion": "angry"},
        "sad/1.wav": {"emotion": "sad"},
    }
    assert count_ignored(scan, {"path"}) == {".old": 1, "sad/loop": 1, "sad/2.wav": 1}


def test_zip_names_without_the_utf8_flag_are_decoded():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("Zo??/a.wav", b"")
    assert list(index_uploaded_files([("a.zip", file.getvalue().replace(b"Zo??", "Zoë".encode()))])) == [
        "Zoë/a.wav"
    ]


@pytest.mark.parametrize("clip", ["AudioWAV/1001_IEO_DIS_HI.wav", "AudioMP3/1001_IEO_DIS_HI.mp3"])
def test_cremad_videos_are_not_a_second_copy(clip):
    scan = read_corpus(dict.fromkeys([clip, "VideoFlash/1001_IEO_DIS_HI.mp4"], bytes))
    assert list(scan.entries) == [clip]
    assert count_ignored(scan, {"file"}) == {"VideoFlash/": 1}


def test_label_files_that_are_not_applied_are_counted():
    scan = scan_files(
        {"a.txt": "1\t2\tsad", "a.rttm": "SPEAKER a 1 0 1 <NA> <NA> x <NA> <NA>", "c.txt": "1\t2\n3\t4"}
    )
    assert scan.list_omissions() == [
        "Ignored: 2 annotations without a recording: c.txt; "
        "1 annotation of a recording with spans from elsewhere: a.rttm"
    ]
