import pytest

import ser
from ser.models.pretrained import load_pretrained_bundle


@pytest.mark.slow
def test_model_commands_retrain_activate_and_roll_back(earmark, corpus):
    clip = corpus / "audio/sad-0.wav"
    assert "nothing to learn" in earmark("retrain").stderr
    assert "nothing to roll back" in earmark("models", "rollback").stderr
    [before] = ser.analyze(clip)

    assert earmark("corpus", "add", corpus).stdout.startswith("12 added, 0 already")
    assert earmark("corpus", "add", corpus).stdout.startswith("0 added, 12 already")
    assert earmark("retrain").stdout.startswith(
        "Version v1 is kept but not in use. Emotion: To test it takes"
    )
    assert ser.analyze(clip) == [before]
    assert "No label has changed" in earmark("retrain").stdout
    earmark("models", "activate", "v1")
    [after] = ser.analyze(clip)
    assert before.model == load_pretrained_bundle().heads.version
    assert after.model == "v1"
    assert after.emotion.label == "sad"
    assert after.emotion.probabilities != before.emotion.probabilities
    assert earmark("models").stdout.startswith("* v1")

    earmark("models", "rollback")
    assert ser.analyze(clip) == [before]
    earmark("models", "activate", "v1")
    assert ser.analyze(clip) == [after]
    assert "Choose from v1" in earmark("models", "activate", "v9").stderr
