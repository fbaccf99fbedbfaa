"""Rebuild the pretrained weights and statistics from the corpora."""

import argparse
from pathlib import Path

from ser.models.emotion_head import EmotionHead
from ser.models.heads import PRETRAINED_VERSION, Heads
from ser.models.pretrained import HEADS_FILE, PRETRAINED_LAYOUT
from ser.runtime import serialization
from training import reference, typical, voice_conversion
from training.data import detection
from training.data.corpora import is_reference
from training.recipes import cues, detector, diarization, emotion, speaker, speech, voice_type


def _fit_emotion_head(data_directory: Path) -> EmotionHead:
    clips = emotion.load_training_clips(data_directory)
    return emotion.fit(clips[~is_reference(clips.table)])


def write_heads(data_directory: Path) -> None:
    clips = detection.load_training_clips(data_directory)
    heads = Heads(
        version=PRETRAINED_VERSION,
        emotion=_fit_emotion_head(data_directory),
        voice_type=voice_type.fit(voice_type.load_training_clips(data_directory)),
        speech=speech.fit(speech.load_training_clips(data_directory)),
        detector=detector.build_head(detector.fit(clips), detector.score_held_out(clips)),
        speaker=speaker.build_head(speaker.load_training_clips(data_directory)),
        diarization=diarization.build_head(data_directory),
        embedding_version=PRETRAINED_LAYOUT.version,
    )
    HEADS_FILE.write_bytes(serialization.serialize(heads))
    print(f"Wrote {HEADS_FILE}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument(
        "--shared", type=Path, required=True, help="the directory with corpora/ and acoustics/"
    )
    arguments = parser.parse_args()
    write_heads(arguments.shared)
    for write in (reference.write_reference, typical.write_typical_values, voice_conversion.write_conversion):
        write(arguments.shared)
    cues.write_classifier()
