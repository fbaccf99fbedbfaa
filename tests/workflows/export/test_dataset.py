import csv
import errno
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db.tables import Clip
from harness.crowds import SimulatedListener, add_beeps
from harness.stores import add_embeddings, make_synthetic_embeddings
from ser.corpora.clip_metadata import ClipMetadata
from ser.corpora.splits import assign_splits
from ser.crowd.design import Design
from ser.workflows.labels.study import find_study
from ser.workflows.store.transactions import write_transaction
from ser.workflows.studies import manage
from ser.workflows.studies.export import to_csv
from ser.workflows.studies.export_typed_tables import order_for_type_inference

SHARES = {"train": 0.8, "validation": 0.1, "test": 0.1}


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def clip_ids():
    """Store the corpus "mine", with two clips by each of ten speakers. Only the last clip has extra columns."""
    metadata = [
        ClipMetadata(speaker=f"{index // 2:02}", emotion=["happy", "sad"][index % 2]) for index in range(20)
    ]
    ids = add_beeps(metadata, corpus="mine")
    with write_transaction() as session:
        session.get_one(Clip, ids[-1]).extra = {
            "transcript": "- NA",
            "rating": "-0.8",
            "licence": "CC0 | <b>",
        }
    return ids


@pytest.fixture
def load_dataset(monkeypatch, tmp_path):
    """Return `datasets.load_dataset`, offline. Audio stays a path, since opening it needs TorchCodec."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.Audio, "encode_example", lambda _, path: {"bytes": None, "path": path})
    return lambda path, **options: datasets.load_dataset(
        str(path), cache_dir=str(tmp_path / "cache"), **options
    )


@settings(max_examples=10)
@given(st.lists(st.sets(st.integers(0, 29), max_size=4), max_size=9))
def test_assign_splits_keeps_overlapping_groups_together_and_fills_every_split(groups):
    splits = assign_splits(dict.fromkeys(range(30), "sad"), groups, SHARES)
    assert set(splits) == set(range(30))
    assert set(splits.values()) == set(SHARES)
    assert all(len({splits[clip_id] for clip_id in group}) <= 1 for group in groups)


def test_export_corpus_has_only_its_clips_and_votes_split_by_speaker(clip_ids, earmark, tmp_path):
    other_ids = add_beeps([ClipMetadata(emotion="angry")], corpus="other")
    manage.create_study(Design(title="Unrelated"), other_ids)
    study = manage.create_study(Design(title="Mixed", stopping="fixed"), [*clip_ids[:2], *other_ids])
    manage.set_state(study.slug, "open")
    for worker_id in ("worker-1", "worker-2"):
        listener = SimulatedListener.join(find_study(study.slug), worker_id)
        listener.answer_all(lambda item: "angry" if item.clip_id == clip_ids[0] else "sad")
    output_directory = tmp_path / "out"
    result = earmark("export", output_directory, "--corpus", "mine", "--splits", "80,10,10")
    assert "Studies: 1. Clips: 20." in result.stdout
    rows = read_rows(output_directory / "metadata.csv")
    assert Counter(row["split"] for row in rows) == {"train": 16, "validation": 2, "test": 2}
    assert len({(row["speaker"], row["split"]) for row in rows}) == 10
    votes = read_rows(output_directory / "votes.csv")
    assert {vote["file_name"] for vote in votes} == {row["file_name"] for row in rows[:2]}
    assert all((output_directory / row["file_name"]).is_file() for row in rows)
    card = (output_directory / "README.md").read_text()
    assert "| clips | 20 | 16 | 2 | 2 |" in card
    assert "| emotion | 18 | 0 | 2 | 0 | 0 |" in card
    assert "| Mixed | emotion | 2 | 4 | 0 | 1.00 |" in card
    assert r"CC0 \| \<b\>" in card
    assert "worker-1" not in card


def test_export_splits_keep_similar_voices_without_speaker_together(earmark, tmp_path, monkeypatch):
    voices = [index // 4 for index in range(24)]
    add_embeddings(make_synthetic_embeddings(["sad"] * 24, voices), "mine")
    monkeypatch.setattr("ser.learning.features.group_by_speaker", lambda *_: pd.Series(voices).to_numpy())
    assert earmark("export", tmp_path / "out", "--splits", "50,50").returncode == 0
    splits = [row["split"] for row in read_rows(tmp_path / "out/metadata.csv")]
    assert len(set(zip(voices, splits, strict=True))) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--corpus", "mien"], "The corpora are: mine"),
        (["--splits", "80,10"], "sum to 100"),
        (["--splits", "80,10,10"], "these clips have 1"),
    ],
)
def test_export_rejects_invalid_options_and_creates_nothing(earmark, tmp_path, options, message):
    add_beeps([ClipMetadata(speaker="Ann"), ClipMetadata(speaker="ann")], corpus="mine")
    assert message in earmark("export", tmp_path / "out", *options).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("relative_path", [".", "new/out"])
def test_export_leaves_nothing_when_disk_fills(clip_ids, earmark, tmp_path, monkeypatch, relative_path):
    write_bytes = Path.write_bytes

    def write_until_card(path, data):
        if path.name == "README.md":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    parent = tmp_path / "exports"
    parent.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_card)
        assert "No space left" in earmark("export", parent / relative_path).stderr
    assert list(parent.iterdir()) == []
    assert earmark("export", parent / relative_path).returncode == 0
    assert len(read_rows(parent / relative_path / "metadata.csv")) == 20


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--splits", "80,10,10"]])
def test_datasets_loads_export_with_typed_labels(clip_ids, earmark, load_dataset, tmp_path, options):
    earmark("export", tmp_path / "out", "--corpus", "mine", *options)
    dataset = load_dataset(tmp_path / "out")
    assert list(dataset) == (list(SHARES) if options else ["train"])
    assert dataset["train"].features["emotion"].names == ["happy", "sad"]
    rows = sorted(
        (row for split in dataset.data.values() for row in split.to_pylist()), key=lambda row: row["speaker"]
    )
    assert len(rows) == 20
    assert all(Path(row["audio"]["path"]).is_file() for row in rows)
    assert [rows[-1][column] for column in ("speaker", "emotion", "transcript", "rating")] == [
        "09",
        1,
        "- NA",
        -0.8,
    ]
    assert sum(load_dataset("audiofolder", data_dir=str(tmp_path / "out")).num_rows.values()) == 20


@pytest.mark.slow
def test_audiofolder_loads_long_table_whose_column_starts_blank(load_dataset, tmp_path):
    table = pd.DataFrame({"file_name": "a.wav", "emotion": [None] * 10_000 + ["sad"]})
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.wav").touch()
    (tmp_path / "out/metadata.csv").write_bytes(to_csv(order_for_type_inference(table), for_excel=False))
    dataset = load_dataset("audiofolder", data_dir=str(tmp_path / "out"))
    assert Counter(dataset["train"].data["emotion"].to_pylist()) == {None: 10_000, "sad": 1}
