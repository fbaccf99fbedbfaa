import io
import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

import ser
from harness.voices import load_example_waveform, make_silence, make_tone
from ser.audio.decode import SAMPLE_RATE, DecodeLimits, decode
from ser.audio.encode import compress_audio, to_wav
from ser.errors import AudioError

VIDEO_OPTIONS = "-f lavfi -i color=s=32x32:d=1"
FORMATS = {
    "24-bit.wav": "-ar 48000 -c:a pcm_s24le",
    "float.wav": "-c:a pcm_f32le",
    "mulaw.wav": "-ar 8000 -c:a pcm_mulaw",
    "alaw.wav": "-ar 8000 -c:a pcm_alaw",
    "gsm.wav": "-ar 8000 -c:a libgsm_ms",
    "7.1.wav": "-af pan=7.1|c0=c0",
    "a.flac": "-ar 44100 -ac 2",
    "a.mp3": "",
    "a.m4a": "",
    "a.ogg": "",
    "a.opus": "",
    "a.webm": "",
    "a.wma": "",
    "a.aiff": "",
    "video.mp4": VIDEO_OPTIONS,
}


def compute_peak_correlation(decoded, original):
    return correlate(decoded, original).max() / np.linalg.norm(decoded) / np.linalg.norm(original)


@pytest.mark.parametrize("name", FORMATS)
def test_decode_reads_each_format_regardless_of_suffix(name, program, tmp_path):
    command = [program("ffmpeg"), "-v", "error", "-i", "-", *FORMATS[name].split(), tmp_path / name]
    subprocess.run(command, input=to_wav(load_example_waveform()), check=True)
    recording = decode((tmp_path / name).rename(tmp_path / "wrong.m3u8"))
    assert recording.duration_s == pytest.approx(len(load_example_waveform()) / SAMPLE_RATE, abs=0.15)
    assert compute_peak_correlation(recording.channels[0], load_example_waveform()) > 0.9


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ogg"])
def test_decode_reads_every_audio_track(name, program, tmp_path):
    for index, waveform in enumerate([make_silence(1), load_example_waveform()]):
        (tmp_path / f"{index}.wav").write_bytes(to_wav(waveform))
    inputs = ["-i", tmp_path / "0.wav", "-i", tmp_path / "1.wav", "-map", "0", "-map", "1"]
    subprocess.run([program("ffmpeg"), "-v", "error", *inputs, tmp_path / name], check=True)
    recording = decode(tmp_path / name)
    silent, microphone = recording.channels
    assert len(silent) == len(microphone)
    assert not silent.any()
    assert recording.format.count("1 channel") == 2
    assert compute_peak_correlation(microphone, load_example_waveform()) > 0.9


@pytest.mark.parametrize("codec", ["VORBIS", "OPUS"])
def test_decode_reads_every_link_of_chained_ogg(codec):
    links = [io.BytesIO() for _ in range(3)]
    for link, rate, channels in zip(links, (16_000, 48_000, 8_000), (1, 2, 1), strict=True):
        soundfile.write(link, np.full((rate, channels), 0.1), rate, format="OGG", subtype=codec)
    chained = b"".join(link.getvalue() for link in links)
    for data in (chained, chained + chained[:40]):
        assert decode(data).duration_s == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("declared_s", [0, 1])
def test_decode_reads_past_stale_wav_length_but_skips_tags(declared_s):
    complete_wav = to_wav(make_tone(440, 3))
    assert decode(to_wav(make_tone(440, declared_s))[:44] + complete_wav[44:]).duration_s == 3
    for tags in (b"LIST\x10\0\0\0INFOINAM\4\0\0\0abc\0", b"ID3" + bytes(500)):
        assert decode(complete_wav + tags).duration_s == 3


def test_decode_reads_nist_sphere():
    file = io.BytesIO()
    soundfile.write(file, load_example_waveform(), SAMPLE_RATE, format="NIST", subtype="PCM_16")
    assert compute_peak_correlation(decode(file.getvalue()).channels[0], load_example_waveform()) > 0.99


def test_half_precision_halves_memory_and_preserves_emotion(monkeypatch):
    stereo = to_wav(np.stack([load_example_waveform(), load_example_waveform()]))
    [single_precision] = ser.analyze(stereo)
    monkeypatch.setattr("ser.audio.decode._HALF_PRECISION_THRESHOLD_S", 1)
    [half_precision] = ser.analyze(stereo)
    assert decode(stereo).channels[0].itemsize == 2
    assert half_precision.emotion.probabilities == pytest.approx(
        single_precision.emotion.probabilities, abs=0.03
    )


def test_decode_reads_amr(program):
    command = [program("sox"), "-t", "wav", "-", "-r", "8000", "-C", "7", "-t", "amr-nb", "-"]
    data = subprocess.run(
        command, input=to_wav(load_example_waveform()), capture_output=True, check=True
    ).stdout
    assert compute_peak_correlation(decode(data).channels[0], load_example_waveform()) > 0.5


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (to_wav(make_silence(0)), "no audio"), (b"<html>Not found</html>", "is not audio")],
)
def test_decode_error_names_file_and_cause(data, cause):
    with pytest.raises(AudioError, match=f"talk.mp3 .*{cause}"):
        decode(data, name="talk.mp3")


def test_decode_rejects_video_without_audio(program, tmp_path):
    subprocess.run([program("ffmpeg"), "-v", "error", *VIDEO_OPTIONS.split(), tmp_path / "a.mp4"], check=True)
    with pytest.raises(AudioError, match="no sound track"):
        decode(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    "script", ["ffconcat version 1.0\nfile a.wav\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.wav\n"]
)
def test_decode_rejects_playlists(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(to_wav(make_tone(440)))
    with pytest.raises(AudioError, match="is not audio"):
        decode(script.encode())


def test_decode_keeps_start_of_truncated_file():
    assert decode(to_wav(make_tone(440, 2))[: 44 + 2 * SAMPLE_RATE + 1]).duration_s == 1


def test_decode_ignores_tags_in_another_encoding():
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", SAMPLE_RATE, 1, format="WAV") as wav:
        wav.title = "Uebung"
        wav.write(make_tone(440))
    assert decode(file.getvalue().replace(b"Uebung", b"\xdc\xffbung")).duration_s == 1


def test_decode_preserves_float_range_and_removes_non_finite_samples():
    file = io.BytesIO()
    soundfile.write(
        file, np.r_[10 * make_tone(440), np.nan, np.inf], SAMPLE_RATE, format="WAV", subtype="FLOAT"
    )
    assert np.abs(decode(file.getvalue()).channels[0]).max() == pytest.approx(3, rel=0.01)


def test_decode_enforces_limits():
    limits = DecodeLimits(max_bytes=2**20, max_duration_s=6)
    assert decode(to_wav(make_silence(6)), limits=limits).duration_s == 6
    for data, cause in [
        (make_silence(7), "0.1 minutes"),
        (make_silence(40), "1 MB"),
        (np.zeros((9, 99)), "9 channels"),
    ]:
        with pytest.raises(AudioError, match=cause):
            decode(to_wav(data), limits=limits)


def test_decode_rejects_long_file_without_decoding_it(tmp_path):
    with soundfile.SoundFile(tmp_path / "long.flac", "w", 8000, 1) as file:
        for _ in range(62):
            file.write(np.zeros(8000 * 60, np.int16))
    tracemalloc.start()
    with pytest.raises(AudioError, match="60 minutes"):
        decode(tmp_path / "long.flac")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**22


VALID_FILES = [
    to_wav(make_tone(300, 0.2)),
    compress_audio(make_tone(300), codec="libopus", container="webm", bit_rate=16_000),
]


@given(
    st.sampled_from(VALID_FILES), st.lists(st.tuples(st.integers(0, 599), st.integers(0, 255)), max_size=8)
)
def test_decode_of_corrupt_file_returns_finite_audio_or_raises_audio_error(valid_file, mutations):
    data = bytearray(valid_file)
    for position, value in mutations:
        data[position] = value
    try:
        channels = decode(bytes(data)).channels
    except AudioError as error:
        assert str(error).startswith("The recording ")
    else:
        assert np.isfinite(channels).all()


@pytest.mark.parametrize("rate", [1, 2**28 + 1])
def test_decode_rejects_invalid_sample_rate(rate):
    wav = bytearray(to_wav(np.ones(3000, np.float32) / 2))
    wav[24:28] = rate.to_bytes(4, "little")
    with pytest.raises(AudioError, match=f"sample rate as {rate:,} Hz"):
        decode(bytes(wav))
