from harness.voices import load_example_waveform, make_silence
from ser.analysis.encoded_recording import encode_files
from ser.audio.decode import DecodeLimits
from ser.audio.encode import to_wav
from ser.models.pretrained import load_pretrained_bundle


def test_encode_files_preserves_order_and_applies_the_callers_limits():
    padded = make_silence(20)
    padded[: len(load_example_waveform())] = load_example_waveform()
    files = [
        ("long", to_wav(padded)),
        ("empty", b""),
        ("short", to_wav(load_example_waveform())),
        ("over", to_wav(make_silence(61))),
    ]
    progress_values = []
    long, empty, short, too_long = encode_files(
        files, load_pretrained_bundle(), DecodeLimits(2**22, 60), progress_values.append
    )
    assert long.recording.duration_s == 20
    assert short.recording.name == "short"
    assert "empty" in str(empty)
    assert "limit of 1 minute" in str(too_long)
    assert progress_values == sorted(progress_values)
    assert 0 < progress_values[2] <= 1 / 4
