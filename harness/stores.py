"""Fills a store from supplied embeddings, without the encoder, and reads its tables back."""

import io
import lzma
import secrets
import tarfile
import zlib
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from sqlalchemy import func, insert, select

from db.tables import Audio, Base, Clip, ClipEmbedding
from ser.audio.encode import to_wav
from ser.learning.reference import load_reference
from ser.models.model_file import TaskAdapter, compute_base_key
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.models.scorers import Adapter, Linear, Standardizer
from ser.workflows.library.browsing import find_clips
from ser.workflows.store.transactions import read_transaction, write_transaction

# A backup of synthetic speech, made with the first schema. It is never regenerated: later versions must open it.
FIRST_SCHEMA_BACKUP = Path(__file__).with_name("released") / "first-schema.sqlite"
_SILENCE = to_wav(np.zeros(160, np.float32))


def extract_release(commit, output_directory):
    """Extract the files that a released `commit` wrote. They are never regenerated: later versions must open them.

    Each archive has `earmark.sqlite`, its backup `store.backup`, the active version's `v1.safetensors`, and
    `run.json`. Clips are eSpeak, votes are simulated, and the two enrolled speakers are example voices.

    3b881ca: 30 clips, a study with 8 votes, and v2, an uploaded copy of v1.
    d6f82e2: 32 clips with a new emotion and two questions, a recording with two spans and an annotator, a contributed
    clip, a Prolific and a Mechanical Turk study with 8 votes each, an `export` directory, and in
    `analysis.json` the output of `earmark analyze` for the first exported clip.
    """
    with tarfile.open(fileobj=io.BytesIO(_decompress_release(commit))) as archive:
        archive.extractall(output_directory, filter="data")
    return output_directory


@cache
def _decompress_release(commit):
    return lzma.decompress(FIRST_SCHEMA_BACKUP.with_name(f"{commit}.tar.xz").read_bytes())


def make_constant_adapter(task, score_offsets, new_classes=()):
    """Return an adapter that adds `score_offsets` to the pretrained head's scores for every input."""
    empty_standardiser = Standardizer(np.zeros(0, np.int32), np.zeros(0), np.zeros(0))
    adapter = Adapter(
        Linear(empty_standardiser, np.zeros((0, len(score_offsets) + 1)), np.array([*score_offsets, 1.0]))
    )
    return TaskAdapter(task, compute_base_key(load_pretrained_bundle(), task), adapter, new_classes)


def read_all_tables():
    """Return each table's rows in primary key order, keyed by table name."""
    with read_transaction() as session:
        return {
            name: list(map(tuple, session.execute(select(table).order_by(*table.primary_key))))
            for name, table in Base.metadata.tables.items()
        }


def add_embeddings(embeddings, corpus="given", **columns):
    """Store an approved clip per embedding and return the ids. Each of `columns` has one value per clip."""
    defaults = {"corpus": corpus, "contributed": False, "approved": True, "duration_s": 0}
    rows = [
        defaults
        | {"sha256": secrets.token_hex(32), "name": f"{corpus}-{row}.wav"}
        | {column: values[row] for column, values in columns.items()}
        for row in range(len(embeddings))
    ]
    with write_transaction() as session:
        last_id = session.scalar(select(func.max(Clip.id))) or 0
        session.execute(insert(Clip), rows)
        ids = session.scalars(select(Clip.id).where(Clip.id > last_id).order_by(Clip.id)).all()
        session.execute(insert(Audio), [{"clip_id": clip_id, "data": _SILENCE} for clip_id in ids])
        session.execute(
            insert(ClipEmbedding),
            [
                {
                    "clip_id": clip_id,
                    "encoder": PRETRAINED_LAYOUT.version,
                    "data": embedding.astype("<f2").tobytes(),
                }
                for clip_id, embedding in zip(ids, embeddings, strict=True)
            ],
        )
    return list(ids)


@cache
def _compute_acted_statistics():
    """Return the mean and standard deviation of the reference embeddings that have an emotion."""
    reference = load_reference()
    acted = reference.embeddings[reference.emotion != ""]
    return acted.mean(axis=0), acted.std(axis=0)


def make_synthetic_embeddings(emotions, speakers, *, seed=0, traces=None):
    """Return embeddings from a synthetic domain that the pretrained model classifies as angry.

    Each emotion adds part of its reference mean and a fixed random offset. Each distinct speaker and each
    distinct value in `traces` also adds a fixed random offset.
    """
    reference = load_reference()
    rng = np.random.default_rng(seed)
    mean, standard_deviation = _compute_acted_statistics()

    @cache
    def get_random_offset(name):
        return standard_deviation * np.random.default_rng(zlib.crc32(str(name).encode())).normal(
            size=len(mean)
        )

    @cache
    def get_emotion_offset(emotion):
        rows = reference.emotion == emotion
        return reference.embeddings[rows].mean(axis=0) - mean if rows.any() else 0

    studio = mean + 1.5 * get_emotion_offset("angry") + 0.5 * get_random_offset("studio")
    return np.array(
        [
            studio
            + 0.4 * get_emotion_offset(emotion)
            + 0.25 * (get_random_offset(emotion) + get_random_offset(speaker) + get_random_offset(trace))
            + 0.7 * standard_deviation * rng.normal(size=len(mean))
            for emotion, speaker, trace in zip(
                emotions, speakers, traces or [""] * len(emotions), strict=True
            )
        ],
        np.float32,
    )


def add_studio_corpus(
    emotions=("happy", "sad", "angry", "fearful"), speakers=6, takes=3, *, seed=0, **overrides
):
    """Store `takes` clips per speaker and emotion, and return their ids.

    Each of `overrides` maps a column name to a function from the clips' emotions to that column's values.
    """
    clip_emotions, clip_speakers = zip(
        *product(emotions, [f"s{seed}-{number}" for number in range(speakers)] * takes), strict=True
    )
    columns = {"emotion": clip_emotions, "speaker": clip_speakers}
    columns |= {column: make_column(clip_emotions) for column, make_column in overrides.items()}
    return add_embeddings(
        make_synthetic_embeddings(clip_emotions, clip_speakers, seed=seed), "studio", **columns
    )


def read_store_bytes(home):
    """Return the contents of all files in the data directory `home`, to search for traces of erased data."""
    return b"".join(path.read_bytes() for path in home.iterdir() if path.is_file())


def search_clips(*arguments, **options):
    """Return the Library's table of all the clips that `find_clips` matches."""
    return find_clips(*arguments, **options).read_table()
