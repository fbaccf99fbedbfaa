"""Tests of upgrades that change the embedding, and of the store and files of release 3b881ca."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import ser
from harness.crowds import get_stored_clip
from harness.stores import read_all_tables
from harness.waiting import wait_until
from ser import examples
from ser.analysis.comparison import encode_speaker_sample
from ser.audio.decode import decode
from ser.crowd.platforms import CompletionLink
from ser.errors import ModelError
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.background import start_background_process
from ser.runtime.tokens import hash_token
from ser.workflows.analysis import enrolment
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import list_studies
from ser.workflows.library import contributions, reencoding
from ser.workflows.library.browsing import edit_clip
from ser.workflows.library.clips import iter_stored_embeddings, read_playback_wav
from ser.workflows.library.corpora import delete_clips
from ser.workflows.models import versions
from ser.workflows.retraining import schedule
from ser.workflows.retraining.retrain import retrain
from ser.workflows.retraining.upgrade import get_upgrade_status

pytestmark = [pytest.mark.real_encoder, pytest.mark.slow]

RELEASE_COMMIT = "3b881ca"
CLIP_COUNT = 30
HAPPY_CLIP_ID = 1
SAD_CLIP_ID = 16
# Simulates a release whose embeddings have different values and a different version.
NEXT_RELEASE_SCRIPT = """
from harness.encoder_cache import install_encoder_cache
install_encoder_cache()
from dataclasses import replace
from ser.models import embedding, pretrained
pretrained.PRETRAINED_LAYOUT = replace(pretrained.PRETRAINED_LAYOUT, encoder_versions={"whisper-small": "next"})
compute_embedding = embedding.compute_embedding
embedding.compute_embedding = lambda *arguments: compute_embedding(*arguments) * 1.01
"""
STALLED_RETRAIN_SCRIPT = f"""
import time
from ser.workflows.retraining.retrain import retrain
retrain(progress=lambda update: update.completed == {CLIP_COUNT // 2} and (print(flush=True), time.sleep(600)))
"""


def get_versions_by_name():
    return {version.name: version for version in versions.list_versions()}


def identify_example(title):
    ranking = enrolment.identify_speaker(
        encode_speaker_sample(decode(examples.get_example_path(title)), load_pretrained_bundle())
    )
    return ranking.verdict, ranking.matches[0].name


def run_next_release(*arguments):
    command = [
        sys.executable,
        "-c",
        NEXT_RELEASE_SCRIPT + "from ser.cli import main; main()",
        *map(str, arguments),
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.mark.usefixtures("each_released_store")
def test_released_store_and_backup_open_and_refit(release_directory, earmark):
    [study] = list_studies()
    assert list(load_study_results(study).votes.emotion) == ["happy"] * 8
    assert ser.analyze(read_playback_wav(1))[0].model == "shipped"
    assert "0 of 30" in get_upgrade_status().notice
    assert "Version v1 was fitted for another release" in get_upgrade_status().notice
    assert identify_example(examples.NATURAL) == ("match", "Reader")
    assert identify_example(examples.SYNTHETIC) == ("match", "Machine")
    assert "96.7" in earmark("experiment", "--leaderboard").stdout

    assert "Version v3 is now in use. It is v1, refitted" in retrain()
    assert not get_upgrade_status().notice
    assert [
        (analysis.model, analysis.emotion.label)
        for clip in (HAPPY_CLIP_ID, SAD_CLIP_ID)
        for analysis in ser.analyze(read_playback_wav(clip))
    ] == [
        ("v3", "happy"),
        ("v3", "sad"),
    ]
    assert get_versions_by_name()["v1"].details["heads"]["emotion"]["after"] == 80
    assert versions.download_version("v1") == (release_directory / "v1.safetensors").read_bytes()
    assert versions.roll_back_version() == "shipped"


def test_migration_preserves_completion_codes_votes_sentences_and_deletion_links(released_store, home):
    with closing(sqlite3.connect(home / "earmark.sqlite")) as connection, connection:
        [(design,)] = connection.execute("SELECT design FROM studies")
        prompts = [{"sentence": sentence, "emotion": None, "disguise": None} for sentence in ("One.", "Two.")]
        added = {"completion_code": "C0DE", "return_url": "https://lab.example/done", "prompts": prompts}
        connection.execute("UPDATE studies SET design = ?", [json.dumps(json.loads(design) | added)])
        connection.execute("UPDATE clips SET contributed = 1 WHERE id = ?", [SAD_CLIP_ID])
        connection.executemany(
            "INSERT INTO contributions (clip_id, token_hash, listener_id, prompt, created_at) VALUES (?, ?, ?, ?, 0)",
            [(HAPPY_CLIP_ID, None, 1, 1), (SAD_CLIP_ID, hash_token("link"), None, None)],
        )
    [study] = list_studies()
    assert study.design.exits == {"finished": CompletionLink("C0DE", "https://lab.example/done")}
    assert load_study_results(study).listeners.answered.sum() == 8
    assert get_stored_clip(HAPPY_CLIP_ID).extra == {"sentence": "Two."}
    assert get_stored_clip(SAD_CLIP_ID).extra == {}
    assert contributions.get_link_state("link") == "stored"
    contributions.withdraw_by_token("link")
    assert contributions.get_link_state("link") == "deleted"


@pytest.mark.usefixtures("released_store")
def test_released_run_file_gives_the_same_result(release_directory, earmark):
    rerun = earmark("experiment", "--from", release_directory / "run.json")
    assert rerun.returncode == 0
    assert "UA 96.7" in rerun.stdout


def test_released_model_file_is_stored_with_refit_instructions(release_directory):
    data = (release_directory / "v1.safetensors").read_bytes()
    version = versions.upload_version(data)
    assert version.outdated == ("emotion",)
    assert not version.usable
    assert versions.download_version(version.name) == data
    with pytest.raises(ModelError, match="Upgrade the Earmark that it came from"):
        versions.activate_version(version.name)


@pytest.mark.usefixtures("released_store")
def test_upgrade_completes_with_the_schedule_off_and_ignores_new_labels(monkeypatch):
    schedule.set_schedule(schedule.Schedule(False, 24, 1))
    for clip_id in range(1, CLIP_COUNT + 1):
        edit_clip(clip_id, {"emotion": "angry"})
    monkeypatch.setattr(schedule, "_POLL_INTERVAL_S", 0.1)

    def start_with_encoder_cache(module, *arguments, **options):
        assert module == "ser"
        return start_background_process("harness.encoder_cache", *arguments, **options)

    monkeypatch.setattr(schedule, "start_background_process", start_with_encoder_cache)
    with schedule.run_retraining_scheduler():
        wait_until(lambda: not get_upgrade_status().due, timeout_s=120, interval_s=0.2)
    assert versions.get_active_version().name == "v3"
    assert len(get_versions_by_name()) == 4
    assert ser.analyze(read_playback_wav(SAD_CLIP_ID))[0].emotion.label == "sad"


@pytest.mark.usefixtures("released_store")
def test_upgrade_excludes_a_clip_deleted_during_reencoding():
    reencoding.reencode_clips(lambda progress: progress.completed == 1 and delete_clips([2]))
    assert reencoding.count_reencoded_clips() == (CLIP_COUNT - 1, CLIP_COUNT - 1)
    output = retrain()
    assert "It replaces" in output
    assert "is now in use" in output
    assert versions.get_active_version().details["clips"] == CLIP_COUNT - 1


@pytest.mark.usefixtures("released_store")
def test_killed_upgrade_loses_no_data_and_analysis_stays_available(tmp_path):
    retrain()
    clip = tmp_path / "sad.wav"
    clip.write_bytes(read_playback_wav(SAD_CLIP_ID))
    before = read_all_tables()

    def analyze_clip():
        process = run_next_release("analyze", clip, "--format", "json")
        return json.loads(process.stdout)["model"], "earmark retrain" in process.stderr

    command = [sys.executable, "-c", NEXT_RELEASE_SCRIPT + STALLED_RETRAIN_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as upgrade:
        try:
            assert upgrade.stdout.readline()
            assert analyze_clip() == ("shipped", True)
        finally:
            upgrade.kill()
    after = read_all_tables()
    assert sorted(encoder == "next" for _, encoder, _ in after.pop("vectors")) == [False] * 15 + [True] * 15
    assert after == {name: rows for name, rows in before.items() if name != "vectors"}
    assert analyze_clip() == ("shipped", True)

    output = run_next_release("retrain").stdout
    assert "encoded again for this release: 15. Version v4 is now in use. It is v3, refitted" in output
    assert analyze_clip() == ("v4", False)
    assert list(iter_stored_embeddings(range(1, CLIP_COUNT + 1))) == []
