import numpy as np

from harness.stores import add_embeddings
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.workflows.audit import fixes
from ser.workflows.audit.stored import audit_stored_corpus


def test_audit_stored_corpus_finds_wrong_origin_until_it_is_fixed(database_backend):
    origins = ["natural", "tts"] * 20
    embeddings = np.random.default_rng(0).normal(size=(len(origins), PRETRAINED_LAYOUT.size))
    embeddings[::2, PRETRAINED_LAYOUT.get_columns("synthesis")] += 1
    clip_ids = add_embeddings(embeddings, "mine", origin=["tts", *origins[1:]])
    [finding] = audit_stored_corpus("mine")
    assert finding.clip_ids == (clip_ids[0],)
    assert finding.suggestion == "natural"
    undo = fixes.relabel_clip(clip_ids[0], finding.column, finding.suggestion)
    assert len(audit_stored_corpus("mine")) == 0
    undo()
    assert list(audit_stored_corpus("mine")) == [finding]
