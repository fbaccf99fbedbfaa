"""Long recordings as spans, and annotators' edits of them."""

import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from harness.stores import read_all_tables, search_clips
from harness.voices import load_example_waveform, make_conversation, make_silence
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files, open_corpus_files
from ser.crowd.questions import StudyError
from ser.errors import EarmarkError
from ser.web.cookies import BrowserCookieMiddleware
from ser.web.errors import build_error_response
from ser.web.routes import build_routes
from ser.workflows.annotation import documents, projects
from ser.workflows.annotation.edits import Edit, apply_edit, encode_spans
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library import corpora
from ser.workflows.library.clips import iter_stored_embeddings, read_playback_wav
from ser.workflows.library.importing import add_corpus
from ser.workflows.library.recordings import read_original_file
from ser.workflows.recovery import backups
from ser.workflows.studies.export import export_to_directory
from ser.workflows.studies.items import set_ruling

FIRST_SPAN = [0, 8000, 11000]
SECOND_SPAN = [0, 11000, 12500]
SPAN_TABLE = b"file,start,end,emotion,speaker,room\ntalk.wav,8,11,sad,ann,=kitchen\ntalk.wav,11,12.5,,bo,"


@pytest.fixture
def waveform():
    return np.concatenate([make_silence(8), load_example_waveform(), make_silence(8)])


@pytest.fixture
def annotators(waveform):
    add_corpus(index_uploaded_files([("talk.wav", to_wav(waveform)), ("labels.csv", SPAN_TABLE)]), "talks")
    study = projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    return projects.invite_annotator(study, "Ann"), projects.invite_annotator(study, "Bo")


def submit_edit(annotator, *changes, **options):
    return apply_edit(annotator, Edit(document="r1", changes=changes, **options))


def submit_label(annotator, bounds, emotion, **options):
    submit_edit(annotator, {"before": bounds, "after": bounds, "answers": {"emotion": emotion}}, **options)


def list_regions(annotator, *names):
    [document] = documents.list_documents(annotator)
    return [[region[name] for name in ("place", *names)] for region in document["regions"]]


@pytest.mark.real_encoder
@pytest.mark.slow
def test_add_corpus_splits_a_recording_once_at_pauses_and_speaker_changes(woman):
    samples, turn_spans = make_conversation(woman)
    files = index_uploaded_files(
        [("call.wav", to_wav(samples)), ("short.wav", to_wav(load_example_waveform()))]
    )
    first, repeated = (add_corpus(files, "calls", split=True) for _ in range(2))
    assert first.recording_count == 1
    assert repeated.added_count == 0
    assert repeated.clip_ids == first.clip_ids
    study = projects.create_project(projects.make_project_design("Calls"), ["calls"], "slug")
    call, clip = documents.list_documents(projects.invite_annotator(study, "Ann"))
    assert clip["name"] == f"Clip {first.clip_ids[-1]}"
    assert len(clip["regions"]) == 1
    assert len(call["regions"]) >= 6
    for region in call["regions"]:
        turn = max(
            range(6),
            key=lambda index: (
                min(turn_spans[index].end_s, region["place"][2] / 1000)
                - max(turn_spans[index].start_s, region["place"][1] / 1000)
            ),
        )
        assert region["speaker"] == f"call-{turn % 2 + 1}"


@pytest.mark.usefixtures("database_backend")
def test_span_clip_has_its_audio_and_is_deleted_with_its_recording(annotators, waveform, tmp_path):
    assert search_clips(order="Name").label.tolist() == ["sad", None]
    span_waveform = decode(read_playback_wav(1)).channels[0]
    assert (
        np.corrcoef(span_waveform[: 3 * SAMPLE_RATE - 9], waveform[8 * SAMPLE_RATE : 11 * SAMPLE_RATE - 9])[
            0, 1
        ]
        > 0.99
    )
    assert [ids for ids, _ in iter_stored_embeddings([1, 2])] == [[1, 2]]
    assert read_original_file(1) == ("talk.wav", to_wav(waveform))
    submit_label(annotators[0], FIRST_SPAN, "angry")
    backups.create_backup(tmp_path / "backup")
    before = read_all_tables()
    corpora.delete_recording(1)
    assert not any(
        read_all_tables()[table] for table in ("clips", "spans", "blocks", "recordings", "votes", "vectors")
    )
    backups.restore_backup(tmp_path / "backup", replace=True)
    assert read_all_tables()["blocks"] == before["blocks"]
    assert list_regions(annotators[0], "answers")[0][1] == {"emotion": "angry"}


def test_add_corpus_reports_a_span_past_the_end(waveform):
    files = index_uploaded_files(
        [("talk.wav", to_wav(waveform)), ("t.csv", b"file,start,end\ntalk.wav,1500,3000")]
    )
    assert "Give times in seconds" in add_corpus(files, "talks").failures[0]


@pytest.mark.usefixtures("database_backend")
def test_apply_edit_is_idempotent_and_reversible_and_hides_other_annotators_answers(annotators):
    ann, bo = annotators
    initial_regions = list_regions(ann, "speaker", "answers")
    assert initial_regions == [[FIRST_SPAN, "ann", {}], [SECOND_SPAN, "bo", {}]]
    left, right = [0, 8000, 9500], [0, 9500, 11000]
    split = {"after": right, "like": FIRST_SPAN}, {"before": FIRST_SPAN, "after": left}
    recut = submit_edit(ann, *split)
    assert submit_edit(ann, *split) == []
    assert not list(iter_stored_embeddings(recut))
    encode_spans(recut)
    assert [ids for ids, _ in iter_stored_embeddings(recut)] == [sorted(recut)]
    for _ in range(2):
        submit_label(ann, right, "happy")
    assert list_regions(ann, "speaker", "answers")[1] == [right, "ann", {"emotion": "happy"}]
    assert len(read_all_tables()["votes"]) == 1
    assert list_regions(bo, "answers") == [[left, {}], [right, {}], [SECOND_SPAN, {}]]
    submit_edit(ann, {"before": left, "after": FIRST_SPAN}, {"before": right})
    submit_edit(ann, {"before": FIRST_SPAN})
    submit_edit(ann, {"after": FIRST_SPAN})
    assert list_regions(ann, "speaker", "answers") == initial_regions
    assert search_clips(order="Name").emotion.tolist() == [
        "sad",
        None,
    ]


def test_apply_edit_protects_other_annotators_labels_and_keeps_a_label_after_a_small_move(annotators):
    ann, bo = annotators
    submit_label(ann, FIRST_SPAN, "angry")
    for changes in (
        [{"before": SECOND_SPAN}, {"before": FIRST_SPAN}],
        [{"before": FIRST_SPAN, "after": [0, 8000, 9000]}],
    ):
        with pytest.raises(StudyError, match="labelled by Ann"):
            submit_edit(bo, *changes)
    adjusted = [0, 8100, 11000]
    submit_edit(bo, {"before": FIRST_SPAN, "after": adjusted})
    submit_label(ann, FIRST_SPAN, "happy")
    assert list_regions(ann, "answers") == [[adjusted, {"emotion": "happy"}], [SECOND_SPAN, {}]]
    with pytest.raises(StudyError, match="just changed"):
        submit_edit(ann, {"before": FIRST_SPAN, "after": [0, 7900, 11000]})


def test_export_round_trips_after_a_disagreement_is_resolved(annotators, waveform, tmp_path):
    ann, bo = annotators
    submit_label(ann, SECOND_SPAN, "angry")
    submit_label(bo, SECOND_SPAN, "happy", assisted=True)
    for annotator in annotators:
        submit_label(annotator, FIRST_SPAN, "sad")
    assert projects.summarize_progress(load_study_results(ann.study)).to_numpy().tolist() == [
        [2, 0, 0.5],
        [2, 1, 0.5],
    ]
    [(item, question, answers)] = projects.list_disagreements(load_study_results(ann.study))
    assert answers == {"Ann": "angry", "Bo": "happy"}
    set_ruling(item, question, "angry")
    assert projects.list_disagreements(load_study_results(ann.study)) == []
    assert read_soft_labels("emotion")[2].ground_truth == "angry"

    def export_rows(directory, **options):
        export_to_directory(directory, [ann.study], whole_store=False, **options)
        rows = csv.DictReader((directory / "metadata.csv").read_text().splitlines())
        return [
            [row[name] for name in ("source", "start_s", "end_s", "emotion", "assisted", "room")]
            for row in rows
        ]

    output_directory = tmp_path / "out"
    assert export_rows(output_directory, annotations="TextGrid") == [
        ["talk.wav", "8.0", "11.0", "sad", "False", "'=kitchen"],
        ["talk.wav", "11.0", "12.5", "angry", "True", ""],
    ]
    corpora.delete_corpus("talks")
    (output_directory / "annotations/talk.wav").write_bytes(to_wav(waveform))
    with open_corpus_files(output_directory / "annotations") as files:
        add_corpus(files, "again")
    assert search_clips(order="Name")[["name", "speaker", "emotion"]].to_numpy().tolist() == [
        ["talk 0008.00-0011.00.wav", "ann", "sad"],
        ["talk 0011.00-0012.50.wav", "bo", "angry"],
    ]


def test_annotator_link_grants_access_only_to_its_project(annotators, speak):
    ann, bo = annotators
    add_corpus(index_uploaded_files([("b.wav", speak()), ("b.txt", b"0\t1\tsad")]), "private")
    app = Starlette(
        routes=build_routes(""),
        middleware=[Middleware(BrowserCookieMiddleware, "")],
        exception_handlers={EarmarkError: build_error_response},
    )
    client = TestClient(app, follow_redirects=False)
    base_path = f"/annotation/{ann.id}"
    assert client.get(f"{base_path}/documents").status_code == 403
    assert client.get(f"/annotators/{ann.key}").status_code == 303
    allowed = [
        "documents",
        "documents/r1",
        "documents/r1/exists",
        "suggestions",
        "r1/0/8000-9000.wav",
        "r1/0/whole.png",
        "r1/0/2.png",
    ]
    assert [client.get(f"{base_path}/{path}").status_code for path in allowed] == [200] * len(allowed)
    assert "sad" not in client.get(f"{base_path}/documents").text
    rejected = [
        f"{base_path}/r2/0/0-900.wav",
        f"{base_path}/c3/0/whole.png",
        f"{base_path}/r1/5/0-900.wav",
        f"{base_path}/r1/0/9.png",
    ]
    rejected += [
        f"/annotation/{bo.id}/documents",
        "/clips/1.wav",
        "/admin/recordings/1",
        "/admin/exports/slug/study.zip",
    ]
    assert [client.get(path).status_code for path in rejected] == [400] * 4 + [403] * 4
    for change in (
        {"after": [0, 0, 10**8]},
        {"before": FIRST_SPAN, "after": FIRST_SPAN, "fields": {"emotion": "sad"}},
        {"after": 3},
    ):
        assert (
            client.post(f"{base_path}/edits", json={"document": "r1", "changes": [change]}).status_code == 400
        )
    projects.revoke_link(ann.key)
    assert client.get(f"{base_path}/documents").status_code == 403


def test_undo_preserves_another_annotators_later_text(annotators):
    ann, bo = annotators
    unchanged_bounds = {"before": FIRST_SPAN, "after": FIRST_SPAN}
    undo = unchanged_bounds | {"fields": {"note": ""}, "expected": {"note": "mine"}}
    submit_edit(ann, unchanged_bounds | {"fields": {"note": "mine"}})
    submit_edit(bo, unchanged_bounds | {"fields": {"note": "Bo's"}, "expected": {"note": "mine"}})
    with pytest.raises(StudyError, match="changed the note since"):
        submit_edit(ann, undo)
    submit_edit(bo, unchanged_bounds | {"fields": {"note": "mine"}, "expected": {"note": "Bo's"}})
    for _ in range(2):
        submit_edit(ann, undo)
    assert list_regions(bo, "note")[0] == [FIRST_SPAN, ""]
    assert projects.invite_annotator(ann.study, "ANN").id == ann.id


def set_transcript(annotator, text, **expected):
    submit_edit(
        annotator,
        {"before": FIRST_SPAN, "after": FIRST_SPAN, "fields": {"transcript": text}, "expected": expected},
    )


@pytest.mark.parametrize(
    "change",
    [
        {"before": FIRST_SPAN, "after": FIRST_SPAN, "fields": {"transcript": "Ann's"}},
        {"before": FIRST_SPAN, "after": [0, 8000, 11100], "fields": {"transcript": "merged"}},
        {"after": FIRST_SPAN, "fields": {"transcript": ""}},
        {"before": FIRST_SPAN},
    ],
    ids=["typed", "merged", "created_twice", "deleted"],
)
def test_apply_edit_replaces_only_a_text_that_the_annotator_saw(annotators, change):
    ann, bo = annotators
    set_transcript(bo, "Bo's")
    with pytest.raises(StudyError, match="changed the transcript"):
        submit_edit(ann, change)
    assert list_regions(ann, "transcript")[0] == [FIRST_SPAN, "Bo's"]
    for _ in range(2):
        submit_edit(ann, change | {"expected": {"transcript": "Bo's"}})
    assert [FIRST_SPAN, "Bo's"] not in list_regions(ann, "transcript")


def test_apply_edit_protects_the_text_of_a_whole_clip(speak):
    add_corpus(index_uploaded_files([("a.wav", speak())]), "clips")
    study = projects.create_project(projects.make_project_design("Clips"), ["clips"], "slug")
    ann, bo = projects.invite_annotator(study, "Ann"), projects.invite_annotator(study, "Bo")
    apply_edit(
        bo,
        Edit(
            document="c1", changes=[{"before": FIRST_SPAN, "after": FIRST_SPAN, "fields": {"note": "Bo's"}}]
        ),
    )
    with pytest.raises(StudyError, match="changed the note"):
        apply_edit(
            ann,
            Edit(
                document="c1", changes=[{"before": FIRST_SPAN, "after": FIRST_SPAN, "fields": {"note": "x"}}]
            ),
        )


@pytest.mark.usefixtures("database_backend")
def test_apply_edit_accepts_one_of_several_concurrent_transcripts(annotators):
    with ThreadPoolExecutor(6) as executor:
        futures = {
            f"text {index}": executor.submit(
                set_transcript, annotators[index % 2], f"text {index}", transcript=""
            )
            for index in range(6)
        }
    [accepted_text] = (text for text, future in futures.items() if not future.exception())
    assert list_regions(annotators[0], "transcript")[0] == [FIRST_SPAN, accepted_text]


def test_apply_edit_rejects_the_deletion_of_a_span_that_was_split(annotators):
    ann, bo = annotators
    submit_edit(bo, {"after": [0, 9500, 11000]}, {"before": FIRST_SPAN, "after": [0, 8000, 9500]})
    with pytest.raises(StudyError, match="just changed"):
        submit_edit(ann, {"before": FIRST_SPAN})


def test_apply_edit_accepts_a_merge_that_is_sent_twice(annotators):
    merged = [0, 8000, 12500]
    for _ in range(2):
        submit_edit(annotators[0], {"before": SECOND_SPAN}, {"before": FIRST_SPAN, "after": merged})
    assert list_regions(annotators[0]) == [[merged]]
