"""Random audio augmentations. Each fold has separate rooms, microphones and loudspeakers."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import signal

from ser.array_types import Waveform
from ser.audio import effects
from ser.audio.cleanup import denoise
from ser.audio.decode import SAMPLE_RATE, decode
from training.data import codecs, debian
from training.data.corpora import FOLD_COUNT
from training.data.seeds import derive_seed
from training.data.suppression import apply_ffmpeg_filter, suppress_noise

# The detector is trained and evaluated on these, singly and in combination. Each is a key of `_METHODS`.
AUGMENTATIONS = (
    "landline", "gsm", "amr", "low_opus", "other_codec", "suppression", "clipping", "music", "loud_noise", "room",
    "processing", "filter", "tempo",
)  # fmt: skip


@cache
def _load_fold_waveforms(directory: Path, fold: int) -> list[Waveform]:
    # Files with adjacent names often share a building or cabinet, so each fold takes a contiguous range.
    paths = sorted(directory.iterdir())
    return [decode(paths[index]).channels[0] for index in np.array_split(range(len(paths)), FOLD_COUNT)[fold]]


def read_excerpt(path: Path | str, start_s: float, duration_s: float) -> Waveform:
    """Read `duration_s` seconds from `start_s` without decoding the whole file."""
    rate = soundfile.info(path).samplerate
    part, _ = soundfile.read(
        path, int(duration_s * rate), int(start_s * rate), dtype="float32", always_2d=True
    )
    return np.asarray(soxr.resample(part.mean(axis=1), rate, SAMPLE_RATE))


def sample_augmentation_chain(rng: Generator) -> str:
    """Return two or more augmentation names, joined by "+" in the order in which they occur in a call."""
    transmission = str(rng.choice([*AUGMENTATIONS[:5], "codec"], p=[0.3, 0.08, 0.08, 0.07, 0.1, 0.37]))
    probabilities = {
        "tempo": 0.06,
        "room": 0.3,
        "music": 0.15,
        "loud_noise": 0.25,
        "suppression": 0.25,
        "processing": 0.35,
        "filter": 0.2,
        "clipping": 0.12,
    }
    # A recorded call is often saved in a compressed file.
    storage = ["codec"] if transmission in AUGMENTATIONS[:3] and rng.random() < 0.5 else []
    steps = [name for name, probability in probabilities.items() if rng.random() < probability]
    chain = [*steps, transmission, *storage]
    return "+".join(chain) if len(chain) > 1 else sample_augmentation_chain(rng)


class Augmenter:
    """Applies randomly parameterized augmentations to one clip."""

    def __init__(self, acoustics_directory: Path, fold: int, rng: Generator) -> None:
        self._acoustics_directory = acoustics_directory
        self._fold = fold
        self.rng = rng

    def _sample_waveform(self, variant: str) -> Waveform:
        waveforms = _load_fold_waveforms(self._acoustics_directory / variant, self._fold)
        return waveforms[self.rng.integers(len(waveforms))]

    def _sample_bernoulli(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def __call__(self, waveform: Waveform, augmentation: str) -> Waveform:
        """Apply each step of `augmentation`, a "+"-separated list of keys of `_METHODS`."""
        for step in filter(None, augmentation.split("+")):
            if waveform.any():
                waveform = _METHODS[step](self, waveform)
        return waveform

    def add_reverb(self, waveform: Waveform) -> Waveform:
        """Apply a room impulse response with a random wet ratio, which simulates the speaker's distance."""
        wet = effects.apply_impulse_responses(waveform, self._sample_waveform("rooms"))
        wet_ratio = self.rng.uniform(0.15, 1)
        return np.asarray(
            wet_ratio * wet + (1 - wet_ratio) * waveform * wet.std() / waveform.std(), np.float32
        )

    def add_noise(self, waveform: Waveform, min_snr_db: float = 10, max_snr_db: float = 35) -> Waveform:
        if self._sample_bernoulli(0.5):
            noise = np.roll(self._sample_waveform("noise"), self.rng.integers(5 * SAMPLE_RATE))
        else:
            noise = signal.lfilter([1], [1, -self.rng.uniform(0, 0.98)], self.rng.normal(size=len(waveform)))
        return effects.add_noise(waveform, noise, snr_db=self.rng.uniform(min_snr_db, max_snr_db))

    def add_loud_noise(self, waveform: Waveform) -> Waveform:
        return self.add_noise(waveform, 3, 22)

    def add_music(self, waveform: Waveform) -> Waveform:
        tracks = debian.list_files(debian.MUSIC_COLLECTIONS[self._fold])
        track = tracks[self.rng.integers(len(tracks))]
        music = read_excerpt(
            track, self.rng.uniform(0, 0.7 * soundfile.info(track).duration), len(waveform) / SAMPLE_RATE
        )
        return effects.add_noise(waveform, music, snr_db=self.rng.uniform(5, 28))

    def apply_noise_suppression(self, waveform: Waveform) -> Waveform:
        return suppress_noise(
            self.add_noise(waveform, 5, 30) if self._sample_bernoulli(0.6) else waveform, waveform, self.rng
        )

    def apply_clipping(self, waveform: Waveform) -> Waveform:
        driven = waveform / np.abs(waveform).max() * 10 ** (self.rng.uniform(7, 28) / 20)
        return np.asarray(driven.clip(-1, 1) if self._sample_bernoulli(0.8) else np.tanh(driven), np.float32)

    def apply_equalizer(self, waveform: Waveform) -> Waveform:
        """Apply a smooth random frequency response."""
        gains = np.exp(np.cumsum(self.rng.normal(0, 0.4, 8)))
        edges = np.r_[0, np.geomspace(150, SAMPLE_RATE // 2 - 500, 6), SAMPLE_RATE // 2]
        return effects.apply_impulse_responses(waveform, signal.firwin2(129, edges, gains, fs=SAMPLE_RATE))

    def apply_processing(self, waveform: Waveform) -> Waveform:
        """Apply two of: microphone response, equalizer, band-pass, compressor, gate, quantization, packet loss."""
        uniform = self.rng.uniform
        waveform = waveform / np.abs(waveform).max()
        for variant in self.rng.choice(7, 2, replace=False):
            if variant == 0:
                waveform = effects.apply_impulse_responses(waveform, self._sample_waveform("microphones"))
            elif variant == 1:
                waveform = self.apply_equalizer(waveform)
            elif variant == 2:
                band = uniform(50, 350), uniform(3000, 7500)
                waveform = signal.sosfilt(
                    signal.butter(6, band, "bandpass", fs=SAMPLE_RATE, output="sos"), waveform
                )
            elif variant == 3:
                options = f"threshold={uniform(0.01, 0.1):.3f}:ratio={uniform(3, 15):.0f}:attack=5:release=80"
                waveform = apply_ffmpeg_filter(waveform, "acompressor", options)
            elif variant == 4:
                waveform = apply_ffmpeg_filter(
                    waveform, "agate", f"threshold={uniform(0.02, 0.1):.3f}:ratio=9:release=60"
                )
            elif variant == 5:
                step = np.abs(waveform).max() / 2 ** uniform(5, 8)
                waveform = np.round(waveform / step) * step
            else:
                is_received = self.rng.random(len(waveform) // 320 + 1) > uniform(0.02, 0.12)
                waveform = waveform * is_received.repeat(320)[: len(waveform)]
        return np.asarray(waveform, np.float32)

    def apply_filter(self, waveform: Waveform) -> Waveform:
        """Apply a high-pass or, less often, a low-pass filter, as an audio editor does."""
        if self._sample_bernoulli(0.7):
            filter_type, cutoff_hz = "highpass", np.exp(self.rng.uniform(np.log(150), np.log(1200)))
        else:
            filter_type, cutoff_hz = "lowpass", self.rng.uniform(2000, 6000)
        sections = signal.butter(
            self.rng.integers(2, 9), cutoff_hz, filter_type, fs=SAMPLE_RATE, output="sos"
        )
        return np.asarray(signal.sosfilt(sections, waveform), np.float32)

    def change_tempo(self, waveform: Waveform) -> Waveform:
        """Make the speech up to 1.4 times as fast or as slow, at the same pitch."""
        ratio = self.rng.uniform(1.1, 1.4) ** (1 if self._sample_bernoulli(0.7) else -1)
        return apply_ffmpeg_filter(waveform, "atempo", f"{ratio:.3f}")

    def simulate_landline(self, waveform: Waveform) -> Waveform:
        """Apply G.711 with or without a telephone band-pass, or only resample to 8 kHz."""
        variant = str(self.rng.choice(["line", "ul", "al", "8k"], p=[0.5, 0.15, 0.15, 0.2]))
        if variant in ("ul", "al"):
            return codecs.apply_libav_codec(
                waveform, "pcm_mulaw" if variant == "ul" else "pcm_alaw", "wav", 8_000, 64
            )
        return (
            effects.simulate_phone_line(waveform)
            if variant == "line"
            else effects.simulate_narrowband(waveform)
        )

    def apply_gsm(self, waveform: Waveform) -> Waveform:
        return codecs.apply_sox_codec(waveform, "gsm")

    def apply_amr(self, waveform: Waveform) -> Waveform:
        return codecs.apply_sox_codec(waveform, "amr-nb", "-C", str(self.rng.integers(8)))

    def apply_low_bitrate_opus(self, waveform: Waveform) -> Waveform:
        rate = int(self.rng.choice([8_000, SAMPLE_RATE, SAMPLE_RATE, 48_000]))
        kbps = self.rng.choice([6, 7, 8, 8, 10, 12])
        return codecs.apply_libav_codec(
            waveform, "libopus", "ogg", rate, int(kbps), application=str(self.rng.choice(["voip", "audio"]))
        )

    def apply_other_codec(self, waveform: Waveform) -> Waveform:
        if self._sample_bernoulli(0.2):
            return codecs.apply_speex_codec(
                waveform, int(self.rng.choice([8_000, SAMPLE_RATE])), int(self.rng.integers(2, 9))
            )
        codec, container, rates, kbps = codecs.OTHER_CODECS[self.rng.integers(len(codecs.OTHER_CODECS))]
        return codecs.apply_libav_codec(
            waveform, codec, container, int(self.rng.choice(rates)), self.rng.choice(kbps)
        )

    def simulate_random_line(self, waveform: Waveform) -> Waveform:
        """Simulate a landline, a mobile line or a file saved at 8 kHz."""
        variant = str(self.rng.choice(["landline", "8k", "gsm", "amr-nb"], p=[0.4, 0.2, 0.2, 0.2]))
        if variant == "landline":
            return effects.simulate_phone_line(waveform)
        if variant == "8k":
            return effects.simulate_narrowband(waveform)
        quality = ["-C", str(self.rng.integers(4, 8))] if variant == "amr-nb" else []
        return codecs.apply_sox_codec(waveform, variant, *quality)

    def apply_common_codec(self, waveform: Waveform) -> Waveform:
        codec = str(self.rng.choice(["opus", "mp3", "aac", "none"], p=[0.5, 0.15, 0.15, 0.2]))
        if codec == "none":
            return waveform
        # At 64 kbit/s, FFmpeg's AAC encoder can loop for ever on gated speech.
        rates = {"opus": (12, 16, 20, 26, 32), "mp3": (24, 32, 48, 64), "aac": (24, 32, 40, 48)}[codec]
        return effects.apply_codec(waveform, codec, bit_rate=1000 * int(self.rng.choice(rates)))

    def simulate_random_setup(self, waveform: Waveform) -> Waveform:
        """Apply a random combination of room, microphone, noise, denoising and transmission."""
        if self._sample_bernoulli(0.35):
            waveform = self.add_reverb(waveform)
        if self._sample_bernoulli(0.2):
            waveform = effects.apply_impulse_responses(waveform, self._sample_waveform("microphones"))
        if self._sample_bernoulli(0.5):
            waveform = self.add_noise(waveform)
        if self._sample_bernoulli(0.2):
            waveform = denoise(waveform, "wiener", floor_db=self.rng.uniform(-25, -10))
        return (
            self.simulate_random_line(waveform)
            if self._sample_bernoulli(0.35)
            else self.apply_common_codec(waveform)
        )

    def simulate_loudspeaker(self, waveform: Waveform) -> Waveform:
        """Apply a measured loudspeaker response, or a band-pass with random resonances.

        There are too few measured responses to train on them alone.
        """
        uniform = self.rng.uniform
        if self._sample_bernoulli(0.5):
            driven = waveform / np.abs(waveform).max() * uniform(0.3, 2.5)
            waveform = np.tanh(driven + uniform(0, 0.2) * driven**2)
        if self._sample_bernoulli(0.5):
            return effects.apply_impulse_responses(waveform, self._sample_waveform("loudspeakers"))
        band = np.exp(uniform(np.log(80), np.log(700))), uniform(3500, 7900)
        filtered = signal.sosfilt(
            signal.butter(self.rng.integers(1, 4), band, "bandpass", fs=SAMPLE_RATE, output="sos"), waveform
        )
        for _ in range(self.rng.integers(4, 14)):
            peak = signal.iirpeak(np.exp(uniform(np.log(150), np.log(7000))), uniform(2, 16), fs=SAMPLE_RATE)
            filtered += (10 ** (uniform(-14, 10) / 20) - 1) * signal.lfilter(*peak, filtered)
        return np.asarray(filtered * waveform.std() / filtered.std(), np.float32)

    def simulate_microphone(self, waveform: Waveform) -> Waveform:
        """Simulate a microphone recording in a measured or synthetic room."""
        if self._sample_bernoulli(0.6):
            waveform = self.add_reverb(waveform)
        else:
            decay = np.geomspace(1, 1e-3, int(self.rng.uniform(0.15, 0.7) * SAMPLE_RATE))
            tail = decay * self.rng.standard_normal(len(decay))
            tail *= 10 ** (self.rng.uniform(-18, 6) / 20) / np.linalg.norm(tail)
            waveform = effects.apply_impulse_responses(
                waveform, (signal.unit_impulse(len(tail)) + tail).astype(np.float32)
            )
        if self._sample_bernoulli(0.4):
            waveform = effects.apply_impulse_responses(waveform, self._sample_waveform("microphones"))
        return self.add_noise(waveform, 18, 45) if self._sample_bernoulli(0.7) else waveform

    def simulate_measured_setup(self, waveform: Waveform, *, replayed: bool) -> Waveform:
        """Apply measured room and microphone responses, after a measured loudspeaker response if `replayed`."""
        loudspeaker = self._sample_waveform("loudspeakers")
        waveform = effects.apply_impulse_responses(waveform, loudspeaker) if replayed else waveform
        waveform = effects.apply_impulse_responses(
            self.add_reverb(waveform), self._sample_waveform("microphones")
        )
        return effects.apply_codec(waveform, "opus", bit_rate=26_000)


def apply_seeded_steps(
    acoustics_directory: Path, waveform: Waveform, steps: str, fold: int, key: str
) -> Waveform:
    """Apply the "+"-separated `steps`, with parameters that are the same for every waveform with this `key`."""
    # Each step has its own seed, so that a clip's length does not change what the next one draws.
    for step in steps.split("+"):
        waveform = Augmenter(acoustics_directory, fold, np.random.default_rng(derive_seed(key, step)))(
            waveform, step
        )
    return waveform


# The keys are stored in plans and feed random seeds, so changing one changes the data.
_METHODS: dict[str, Callable[[Augmenter, Waveform], Waveform]] = {
    "room": Augmenter.add_reverb,
    "noise": Augmenter.add_noise,
    "loud_noise": Augmenter.add_loud_noise,
    "music": Augmenter.add_music,
    "suppression": Augmenter.apply_noise_suppression,
    "clipping": Augmenter.apply_clipping,
    "processing": Augmenter.apply_processing,
    "equalizer": Augmenter.apply_equalizer,
    "filter": Augmenter.apply_filter,
    "tempo": Augmenter.change_tempo,
    "landline": Augmenter.simulate_landline,
    "gsm": Augmenter.apply_gsm,
    "amr": Augmenter.apply_amr,
    "low_opus": Augmenter.apply_low_bitrate_opus,
    "other_codec": Augmenter.apply_other_codec,
    "line": Augmenter.simulate_random_line,
    "codec": Augmenter.apply_common_codec,
    "anywhere": Augmenter.simulate_random_setup,
    "loudspeaker": Augmenter.simulate_loudspeaker,
    "microphone": Augmenter.simulate_microphone,
}
