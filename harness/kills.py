"""Kills a server under load and checks the store's integrity, for tests and benchmarks.

Run as a program with a workload name and `earmark`'s arguments, this module is that server. A background
thread runs the workload.
"""

import hashlib
import os
import secrets
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import select, text

from db.tables import Audio, Clip, ClipEmbedding, ModelVersion
from harness.server import Server
from harness.stores import add_embeddings, make_synthetic_embeddings
from harness.voices import load_example_waveform
from harness.voting import audit_votes
from harness.waiting import wait_until
from ser.audio.encode import to_wav
from ser.models.model_file import ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.library.importing import add_corpus
from ser.workflows.store.transactions import get_database, read_transaction

WORKLOADS = ("votes", "import", "retraining")


def kill_server_during(workload, after_s, home, study, voters):
    """Start a server, kill it `after_s` seconds into voting and `workload`, and return counts by fault type."""
    command = [sys.executable, "-m", "harness.kills", workload, "serve", "--no-browser", "--port"]
    server = Server(home, command=command, cwd=Path(__file__).parents[1])
    initial_vote_count = sum(len(voter.acknowledged) for voter in voters)
    with ThreadPoolExecutor(len(voters)) as executor, server:
        for voter in voters:
            executor.submit(voter.vote, [server.url])
        wait_until(
            lambda: (
                sum(len(voter.acknowledged) for voter in voters) > initial_vote_count
                and "Working" in server.log.read_text()
            ),
            timeout_s=120,
            describe_failure=server.log.read_text,
        )
        # With no other connection open, the next one has to recover the store.
        get_database().engine.dispose()
        time.sleep(after_s)
    log = server.log.read_text()
    return (
        audit_votes(study, voters)
        | _count_store_faults(log)
        | {"errors in the server's log": log.count("Traceback")}
    )


def _count_store_faults(log):
    with read_transaction() as session:
        is_intact = session.bind.name != "sqlite" or session.scalar(text("PRAGMA quick_check")) == "ok"
        query = (
            select(Clip.name, Clip.sha256, Audio.data, ClipEmbedding.clip_id)
            .outerjoin(Audio)
            .outerjoin(ClipEmbedding)
        )
        imported = session.execute(query.select_from(Clip).where(Clip.corpus == "imported")).all()
        names = set(session.scalars(select(ModelVersion.name))) | {clip.name for clip in imported}
        for weights in session.scalars(
            select(ModelVersion.weights).order_by(ModelVersion.id.desc()).limit(2)
        ):
            ModelFile.from_bytes(weights, load_pretrained_bundle())
    reported = {
        line.split()[1]
        for line in log.splitlines(keepends=True)
        if line.startswith(("Imported ", "Version ")) and line.endswith("\n")
    }
    return {
        "damaged stores": int(not is_intact),
        "half-imported clips": sum(
            not clip.clip_id or hashlib.sha256(clip.data or b"").hexdigest() != clip.sha256
            for clip in imported
        ),
        "clips and versions reported, then lost": len(reported - names),
    }


def _write_line(line):
    os.write(1, f"\n{line}\n".encode())


def _import_clips():
    waveform = load_example_waveform()[16_000:40_000]
    rng = np.random.default_rng()
    names = [f"{secrets.token_hex(8)}.wav" for _ in range(500)]
    files = dict.fromkeys(names, lambda: to_wav(waveform + rng.normal(0, 1e-4, len(waveform))))
    add_corpus(
        files,
        "imported",
        progress=lambda update: _write_line(f"Imported {names[update.completed - 1]}\nWorking"),
    )


def _retrain_forever():
    from ser.workflows.retraining.retrain import retrain

    while True:
        add_embeddings(
            make_synthetic_embeddings(["sad"], ["new"], seed=secrets.randbits(31)),
            emotion=["sad"],
            speaker=["new"],
        )
        _write_line("Working")
        _write_line(retrain())


if __name__ == "__main__":
    from ser.cli import main

    workloads = {
        "votes": partial(_write_line, "Working"),
        "import": _import_clips,
        "retraining": _retrain_forever,
    }
    workload = workloads[sys.argv.pop(1)]
    threading.Thread(target=workload, daemon=True).start()
    main()
