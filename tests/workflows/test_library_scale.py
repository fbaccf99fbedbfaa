import numpy as np

from harness.crowds import add_beeps
from harness.stores import add_embeddings, add_studio_corpus
from ser.corpora.clip_metadata import ClipMetadata
from ser.workflows.library import browsing
from ser.workflows.library.corpora import delete_clips, list_corpora, list_corpus_names


def test_one_page_of_matches_reads_only_its_embeddings(monkeypatch):
    clip_ids = add_studio_corpus(speakers=2, takes=2)
    requested_ids = []
    iter_embeddings = browsing.iter_stored_embeddings
    monkeypatch.setattr(
        browsing, "iter_stored_embeddings", lambda ids: requested_ids.extend(ids) or iter_embeddings(ids)
    )
    table = browsing.find_clips("studio").read_table(slice(3, 6))
    assert table.id.tolist() == requested_ids == clip_ids[::-1][3:6]
    assert all(table.guess)


def test_page_omits_clip_deleted_since_the_search():
    clip_ids = add_studio_corpus(speakers=1, takes=1)
    matches = browsing.find_clips()
    delete_clips(clip_ids[:1])
    assert matches.read_table().id.tolist() == clip_ids[:0:-1]


def test_newest_matches_omit_clips_added_since_the_search(database_backend):
    clip_ids = add_studio_corpus(speakers=1, takes=1)
    other_ids = add_beeps([ClipMetadata()] * 2)
    matches = browsing.find_clips(corpora=["studio"])
    all_matches = browsing.find_clips()
    add_studio_corpus(speakers=1, takes=1)
    assert matches.count == len(clip_ids)
    assert matches.read_ids(slice(1, 3)) == clip_ids[::-1][1:3]
    assert matches.read_ids(slice(10, 20)) == []
    assert all_matches.read_all_ids() == [*clip_ids, *other_ids][::-1]


def test_digest_changes_when_a_clip_is_replaced():
    clip_ids = add_beeps([ClipMetadata()] * 3)
    digests = [browsing.find_clips().digest]
    delete_clips(clip_ids[:1])
    digests.append(browsing.find_clips().digest)
    add_beeps([ClipMetadata()])
    digests.append(browsing.find_clips().digest)
    assert len(set(digests)) == 3


def test_list_corpus_names_omits_corpus_without_approved_clip(database_backend):
    for corpus in ("b", "Z", "a", "b"):
        add_beeps([ClipMetadata()] * 2, corpus=corpus)
    add_embeddings(np.zeros((1, 1)), "pending", approved=[False])
    assert list_corpus_names() == [corpus.name for corpus in list_corpora()] == ["Z", "a", "b"]
