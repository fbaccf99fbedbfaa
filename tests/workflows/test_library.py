import pytest

from harness.crowds import SimulatedListener, add_beeps
from harness.stores import add_embeddings, add_studio_corpus, make_synthetic_embeddings, search_clips
from ser.errors import EarmarkError
from ser.workflows.labels.study import OPEN_SLUG, find_study
from ser.workflows.library import contributions
from ser.workflows.library.browsing import (
    SORT_ORDERS,
    edit_clip,
    list_published_examples,
    read_published_audio,
)
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.studies import manage

pytestmark = pytest.mark.usefixtures("database_backend")


def test_browse_searches_filters_and_orders_clips():
    assert all(search_clips("a", order=order).empty for order in SORT_ORDERS)
    add_studio_corpus(("angry", "sad"), speakers=2, takes=2)
    [clip_id] = add_beeps([ClipMetadata(speaker="Zoë (50%)")])
    assert search_clips("ZOË (50%").id.tolist() == [clip_id]
    assert search_clips("s0-1 SAD").label.tolist() == ["sad"] * 2
    assert len(search_clips(corpora=["studio"])) == 8
    assert len(search_clips(emotions=["angry"])) == 4
    assert len(search_clips(".*")) == 0
    *confidences, unscored = search_clips(order="Model least sure").confidence
    assert confidences == sorted(confidences)
    assert unscored is None


def test_published_examples_lists_only_published_imported_clips(speak):
    [clip_id] = add_beeps([ClipMetadata(emotion="sad", speaker="a")])
    assert list_published_examples() == {}
    edit_clip(clip_id, {"emotion": "Joy", "speaker": " "}, published=True)
    assert search_clips()[["emotion", "speaker"]].to_numpy().tolist() == [["happy", None]]
    [title] = list_published_examples()
    assert read_published_audio(title).startswith(b"RIFF")
    edit_clip(clip_id, {})
    with pytest.raises(EarmarkError, match="withdrawn"):
        read_published_audio(title)
    with pytest.raises(EarmarkError, match="origin as robot"):
        edit_clip(clip_id, {"origin": "robot"})
    contributions.contribute_clip(speak(), "sad", "token")
    with pytest.raises(EarmarkError, match="Only imported clips"):
        edit_clip(clip_id + 1, {}, published=True)


def test_open_study_serves_the_least_confident_clips_first():
    manage.add_to_open_study(add_studio_corpus(speakers=2, takes=1))
    confidences = []
    listener = SimulatedListener.join(find_study(OPEN_SLUG))

    def record_confidence(item):
        confidences.append(max(item.model["emotion"].values()))
        return "sad"

    listener.answer_all(record_confidence)
    assert confidences == sorted(confidences)
    assert len(confidences) == 8


def test_open_study_shuffles_clips_with_equal_confidence():
    clip_ids = add_embeddings(make_synthetic_embeddings(["sad"], ["ann"]).repeat(14, axis=0))
    manage.add_to_open_study(clip_ids)
    served_ids = []

    def record_clip_id(item):
        served_ids.append(item.clip_id)
        return "sad"

    SimulatedListener.join(find_study(OPEN_SLUG)).answer_all(record_clip_id)
    assert sorted(served_ids) == clip_ids
    # A shuffle returns the import order with a probability of 1/14!, about 1e-11.
    assert served_ids != clip_ids
