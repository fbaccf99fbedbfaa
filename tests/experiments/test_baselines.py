import numpy as np
import pytest

from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.shift import shift_pitch
from ser.examples import LONG, SYNTHETIC
from ser.experiments.cepstral_gmm import FRONT_ENDS, MixturePair
from ser.experiments.mfcc_svm import SvmPerShift, compute_mfcc_statistics


@pytest.mark.parametrize("name", ["TECC", "MFCC", "LFCC"])
def test_mixture_pair_separates_held_out_halves_of_two_voices(name):
    natural, spoofed = (
        np.array_split(FRONT_ENDS[name](x), 2)
        for x in (load_example_waveform(), load_example_waveform(SYNTHETIC))
    )
    model = MixturePair(components=2).fit([natural[0], spoofed[0]], [False, True])
    scores = model.decision_function([natural[1], spoofed[1]])
    assert scores[0] < scores[1]


def test_svm_per_shift_predicts_original_only_if_every_svm_agrees():
    segments = np.array_split(load_example_waveform(LONG)[: 18 * SAMPLE_RATE], 9)
    shifts = (0, -6, 6)
    statistics = [
        compute_mfcc_statistics(shift_pitch(segment, shift)) for segment in segments for shift in shifts
    ]
    model = SvmPerShift().fit(statistics, shifts * len(segments))
    held_out = [compute_mfcc_statistics(shift_pitch(load_example_waveform(), shift)) for shift in shifts]
    assert len(model.svms_) == 2
    assert model.predict(held_out).tolist() == [False, True, True]
