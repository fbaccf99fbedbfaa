import io
import os
import zipfile

import pytest

from harness.stores import search_clips
from ser.corpora.sources import CorpusError, index_uploaded_files, open_corpus_files
from ser.workflows.access import class_access
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library.browsing import (
    edit_clip,
    list_published_examples,
    resolve_example_title,
    set_metadata_column,
)
from ser.workflows.library.corpora import list_corpora
from ser.workflows.library.import_preview import preview_corpus
from ser.workflows.library.importing import add_corpus


def list_emotions():
    return [next(iter(label.probabilities)) for label in read_soft_labels("emotion").values()]


def import_files(**files):
    return add_corpus(index_uploaded_files(files.items()), "test")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,emotion\nz.wav,sad", "no column that names these files"),
        ("file,start,end\na.wav,3,1", "Line 2 .* ends before"),
        ("file,start,end\na.wav,,3", "Line 2 .* no start"),
        ("file,start\na.wav,soon", "Line 2 .* start as soon"),
        ('file,text\na.wav,"Well\nx/b.wav,no\n', "Line 2 .* quote"),
        ("file,emotion\na.wav,sad\na.wav,happy", "Line 3 .* again"),
        ("file,emotion\na.wav,sad,very", "more cells"),
        ("file,emotion\nb.wav,sad", "may be x/b.wav or y/b.wav"),
    ],
)
def test_add_corpus_rejects_an_ambiguous_table_before_importing(table, message):
    with pytest.raises(CorpusError, match=message):
        import_files(**{"labels.csv": table.encode(), "a.wav": b"", "x/b.wav": b"", "y/b.wav": b""})
    assert list_corpora() == []


@pytest.mark.usefixtures("database_backend")
def test_add_corpus_imports_a_zip_and_lists_failures(speak):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(
            "set/labels.csv", "file,emotion\nC:\\Me\\Audio\\A.WAV,sad\nb,happy\nother/b.wav,bored\n"
        )
        files.writestr("set/audio/a.wav", speak(0))
        files.writestr("set/audio/b.wav", speak(1))
        files.writestr("set/audio/broken.wav", "not audio")
        files.writestr("__MACOSX/set/audio/._a.wav", "junk")
    result = import_files(**{"set.zip": archive.getvalue()})
    assert result.added_count == 2
    assert list_emotions() == ["sad", "happy"]
    assert len(result.failures) == 2
    assert "other/b.wav" in result.failures[0]
    assert "broken.wav" in result.failures[1]


@pytest.mark.usefixtures("database_backend")
def test_reimport_updates_labels_but_a_renamed_copy_does_not(speak):
    import_files(**{"labels.csv": b"file,emotion\na.wav,sad", "a.wav": speak(0)})
    reimport = import_files(**{"labels.csv": b"file,emotion\na.wav,angry", "a.wav": speak(0)})
    copy = import_files(**{"labels.csv": b"file,emotion\ncopy.wav,happy", "copy.wav": speak(0)})
    assert reimport.added_count == 0
    assert reimport.duplicate_count == 1
    assert list_emotions() == ["angry"]
    assert "stays angry" in copy.warnings[0]
    assert reimport.format_summary().endswith("1 label changed.")
    assert reimport.describe_import()["Changes"] == "a.wav: emotion from sad to angry"


def test_reimport_preserves_manual_edits_and_preview_changes_nothing(speak):
    files = {"labels.csv": b"file,emotion,speaker\na.wav,sad,ann", "a.wav": speak(0)}
    edit_clip(import_files(**files).clip_ids[0], {"emotion": "bored", "speaker": "ann"})
    files["labels.csv"] = b"file,emotion,speaker\na.wav,sad,bo"
    preview = preview_corpus(index_uploaded_files(files.items()), "test").describe_import()
    assert "from ann to bo" in preview["Changes"]
    assert "stays bored" in preview["Stays as it is"]
    assert search_clips().speaker.tolist() == ["ann"]
    assert import_files(**files).describe_import() == preview
    assert search_clips()[["emotion", "speaker"]].to_numpy().tolist() == [["bored", "bo"]]


@pytest.mark.usefixtures("database_backend")
def test_corpus_commands_list_rename_and_remove_with_class_links(earmark, speak, tmp_path):
    directory = tmp_path / "lesson"
    directory.mkdir()
    (directory / "a.wav").write_bytes(speak())
    (directory / "t.csv").write_text("file,Mood\na.wav,cross")
    assert "Kept, to export and to learn: Mood" in earmark("corpus", "add", directory, "--dry-run").stdout
    assert not list_corpora()
    assert (
        "angry (1)"
        in earmark("corpus", "add", directory, "--column", "mood=emotion", "--word", "Cross=anger").stderr
    )
    token = class_access.create_link(["lesson"], 60)
    edit_clip(1, {"emotion": "angry"}, published=True)
    [title] = list_published_examples()
    earmark("corpus", "rename", "lesson", "week 1")
    set_metadata_column([1], "emotion", "Joy")
    assert resolve_example_title(title) == "Happy, from week 1 (1)"
    assert earmark("corpus", "list").stdout.endswith("week 1\n")
    assert class_access.list_accessible_corpora([token]) == ["week 1"]
    assert "no corpus called lesson" in earmark("corpus", "remove", "lesson", "--yes").stderr
    earmark("corpus", "remove", "week 1", "--yes")
    earmark("corpus", "add", directory, "--name", "week 1")
    assert [corpus.clips for corpus in list_corpora()] == [1]
    assert class_access.list_accessible_corpora([token]) == []


def test_add_corpus_deduplicates_files_with_different_names(speak, tmp_path):
    for name in (b"caf\xe9.wav", b"copy.wav"):
        (tmp_path / os.fsdecode(name)).write_bytes(speak())
    with open_corpus_files(tmp_path) as files:
        result = add_corpus(files, "test")
    assert result.added_count == 1
    assert result.duplicate_count == 1
    assert len(result.clip_ids) == 1
    assert search_clips().name.tolist() == [r"caf\xe9.wav"]
