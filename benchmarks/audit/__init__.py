"""Auditing a corpus: planted wrong labels beside Cleanlab, planted copies, split speakers, and growth with size."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.audit import copies, labels, scaling, speakers
from benchmarks.report import Figure
from ser.runtime.blas import limit_blas_threads
from ser.workflows.audit.audit import measure_files
from ser.workflows.audit.findings import list_required_groups
from ser.workflows.evaluation.labelled_files import open_labelled_files

# The settings were chosen on AESDD, ASED, BanglaSER, BAVED, CREMA-D, nEMO and TESS.
_CORPORA = ("emodb", "ravdess", "eyase")


def run(shared: Path) -> Iterator[Figure]:
    corpora = {}
    with limit_blas_threads():
        for directory in (shared / "corpora" / name for name in _CORPORA):
            with open_labelled_files(directory, None, print) as files:
                corpora[directory] = measure_files(files, list_required_groups(["emotion"]))
        for directory, corpus in corpora.items():
            bundle = labels.fit_held_out_bundle([other for other in corpora.values() if other is not corpus])
            yield from labels.measure_planted_errors(directory, corpus, bundle)
        yield from speakers.measure_split_speakers(list(corpora.values()))
        yield from copies.measure_planted_copies(list(corpora))
    yield from scaling.measure_growth(corpora)
