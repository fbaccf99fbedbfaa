"""Generate the clips in ser/examples from Debian's pocketsphinx-testdata, flite, megaglest-data and flare-game."""

from pathlib import Path

import numpy as np

from ser import examples
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import compress_audio
from ser.audio.shift import shift_pitch
from ser.audio.speech import normalise
from training.data.generators import run_audio_program

_LIBRIVOX = Path("/usr/share/pocketsphinx/test/data/librivox")
_SYNTHETIC_TEXT = "Unless to be rather cold hearted and rather selfish is to be ill disposed."
_GLEST = "/usr/share/games/megaglest/techs/megapack"
_GUARD = f"{_GLEST}/commondata/sounds/guard_{{}}.wav"
_ARCHER = f"{_GLEST}/factions/indian/units/fire_archer/sounds/archer_{{}}.wav"
_WARRIOR = f"{_GLEST}/factions/egypt/units/anubis_warrior/sounds/warrior_{{}}.wav"
_MERCHANT = "/usr/share/games/flare/mods/fantasycore/soundfx/npcs/female_merchant_{}.ogg"
# Maps each sentence of the caller to the name of the recorded reply.
_CALL_SCRIPT = {
    "Good afternoon. This is the security team at your bank.": "select2",
    "Someone is emptying your account right now. You must do exactly as I say.": "select3",
    "Read me the code that we have just sent you, and tell nobody about this call.": "ack7",
}


def _concatenate_recordings(pattern: str, *names: str) -> Waveform:
    return np.concatenate([np.pad(decode(pattern.format(name)).channels[0], (0, 3000)) for name in names])


def _synthesize_speech(voice: str, text: str) -> Waveform:
    return run_audio_program(["flite", "-voice", voice, "-t", text, "-o", "out.wav"])


def _build_call() -> Waveform:
    turns = (
        turn
        for text, reply in _CALL_SCRIPT.items()
        for turn in (_synthesize_speech("slt", text), _concatenate_recordings(_WARRIOR, reply))
    )
    return np.concatenate([np.pad(normalise(turn), (0, SAMPLE_RATE // 4)) for turn in turns])


def main() -> None:
    readings = {path.stem[-4:]: decode(path).channels[0] for path in sorted(_LIBRIVOX.glob("*.wav"))}
    sentence = readings.pop("0890")
    clips = {
        examples.NATURAL: sentence,
        examples.SHIFTED: shift_pitch(sentence, 6),
        examples.SYNTHETIC: _synthesize_speech("rms", _SYNTHETIC_TEXT),
        examples.LONG: np.concatenate(list(readings.values())),
        examples.ANGRY: _concatenate_recordings(_GUARD, "select4", "ack1"),
        examples.SAD: _concatenate_recordings(_ARCHER, "select7", "select1"),
        examples.HAPPY: _concatenate_recordings(_MERCHANT, "04", "01"),
        examples.DISGUISED: shift_pitch(_concatenate_recordings(_GUARD, "select4", "ack3", "ack1"), 5),
        examples.CALL: _build_call(),
    }
    for title, waveform in clips.items():
        # At 40 kbit/s, the replay score of the angry example is close to the threshold.
        bit_rate = 64_000 if title == examples.ANGRY else 40_000
        examples.get_example_path(title).write_bytes(
            compress_audio(waveform, codec="libopus", container="ogg", bit_rate=bit_rate)
        )


if __name__ == "__main__":
    main()
