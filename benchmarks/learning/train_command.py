"""The errors of `earmark train` on 500 clips, compared with openSMILE and scikit-learn, on unseen speakers."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import ser
from benchmarks.interfaces.inputs import write_corpus
from benchmarks.learning.left_out import use_pretrained_without
from benchmarks.report import Figure
from benchmarks.timing import time_python

CLIP_COUNT = 500


def run(shared: Path) -> Iterator[Figure]:
    with TemporaryDirectory() as temporary_directory:
        corpus_directory = Path(temporary_directory, "corpus")
        write_corpus(shared, corpus_directory, CLIP_COUNT)
        _, peer_output = time_python("-m", "benchmarks.opensmile_peer", corpus_directory)
        # The pretrained head was trained on this corpus, so the score uses a head fitted without it.
        with use_pretrained_without(shared, "nemo"):
            [result] = ser.train(corpus_directory).task_adapters
    errors = 100 - result.test_records[0].score
    peer_errors = 100 - float(peer_output)
    yield Figure(
        f"earmark train on {CLIP_COUNT} clips: errors",
        errors,
        "%",
        peer_errors,
        floor=peer_errors / 2,
        target=peer_errors / 3,
        lower_is_better=True,
    )
