"""Every caller uses the same formant ceiling for telephone audio."""

import csv

import numpy as np
import pytest

from harness.voices import load_example_waveform
from ser.audio.effects import simulate_phone_line
from ser.audio.encode import to_wav
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.views import VECTORS, extract_views
from ser.features.linear_prediction import CEILING_HZ, TELEPHONE_CEILING_HZ
from ser.features.sets import SETS
from ser.features.tracks import Tracks

COLUMN = "formant_hz_2_mean"


def test_command_and_experiments_use_telephone_formant_ceiling(earmark, tmp_path):
    waveform = simulate_phone_line(load_example_waveform())
    expected_hz = SETS["compact"].statistics(Tracks(waveform, ceiling_hz=TELEPHONE_CEILING_HZ))[COLUMN]
    path = tmp_path / "call.wav"
    path.write_bytes(to_wav(waveform))
    [row] = csv.DictReader(earmark("features", path).stdout.splitlines())
    [features] = extract_views(path.read_bytes(), "call", [VECTORS["compact"]], Preprocessing())
    assert float(row[COLUMN]) == pytest.approx(expected_hz, rel=0.005)
    assert features[SETS["compact"].columns.index(COLUMN)] == pytest.approx(expected_hz, rel=0.005)


@pytest.mark.parametrize("feature_set", SETS.values(), ids=SETS)
def test_version_is_raised_for_sets_that_depend_on_the_ceiling(feature_set):
    waveform = simulate_phone_line(load_example_waveform())
    wideband, narrowband = (
        list(feature_set.statistics(Tracks(waveform, ceiling_hz=hz)).values())
        for hz in (CEILING_HZ, TELEPHONE_CEILING_HZ)
    )
    assert feature_set.version > 1 or np.array_equal(wideband, narrowband, equal_nan=True)


def test_time_slice_keeps_ceiling_of_whole_clip():
    tracks = Tracks(np.concatenate([load_example_waveform(), simulate_phone_line(load_example_waveform())]))
    duration_s = len(tracks) / 100
    assert tracks.slice_time(duration_s - 2, duration_s).ceiling_hz == CEILING_HZ
