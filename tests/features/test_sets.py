import numpy as np
import pytest

from harness.voices import load_example_waveform, make_noise, make_silence, synthesize_vowel
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.errors import EarmarkError
from ser.features.sets import SETS, get_feature_set
from ser.features.summary import MEASURES, compute_differences, load_typical_values
from ser.features.tracks import Tracks

# Sizes and a checksum of the example's values. If one changes, raise the set's version.
PINNED = {
    "compact/2": (103, 2.7115),
    "large/2": (3426, 1.5244),
    "prosody/1": (37, 2.4934),
    "spectrum/2": (38, 4.0561),
    "quality/1": (10, 1.3532),
    "teager/1": (44, 0.5341),
    "mfcc/1": (52, 0.8647),
    "lfcc/1": (52, 0.8154),
    "cqcc/1": (52, 1.6424),
    "gfcc/1": (52, 0.23),
    "lpcc/1": (52, 0.1997),
    "plp/1": (52, 0.0643),
    "tecc/1": (52, 0.8397),
}


def compute_compact_statistics(waveform):
    return SETS["compact"].statistics(Tracks(waveform))


def synthesize_syllables(count, rate_hz=4):
    waveform = synthesize_vowel(seconds=count / rate_hz)
    return waveform * np.sin(np.pi * rate_hz * np.arange(len(waveform), dtype=np.float32) / SAMPLE_RATE) ** 2


@pytest.mark.parametrize("definition", SETS.values(), ids=SETS)
def test_feature_set_matches_pinned_size_and_checksum(definition):
    values = definition(load_example_waveform()[: 2 * SAMPLE_RATE])
    column_count, checksum = PINNED[definition.label]
    assert len(values) == len(set(definition.columns)) == column_count
    assert np.log1p(np.abs(values)).mean() == pytest.approx(checksum, rel=0.003)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("waveform", [make_silence(0.1), make_noise(0.2), synthesize_vowel(seconds=0.12)])
def test_feature_sets_give_same_columns_for_degenerate_signals(waveform):
    for definition in SETS.values():
        statistics = definition.statistics(Tracks(waveform))
        assert tuple(statistics) == definition.columns
        assert not np.isinf(list(statistics.values())).any()


def test_timing_statistics_match_known_syllables():
    statistics = compute_compact_statistics(
        np.concatenate([synthesize_syllables(6), make_silence(1), synthesize_syllables(6)])
    )
    assert statistics["syllables_per_s"] == pytest.approx(3, rel=0.03)
    assert statistics["articulation_per_s"] == pytest.approx(4, rel=0.05)
    assert statistics["pauses_per_min"] == pytest.approx(15, rel=0.03)
    assert statistics["pause_percent"] == pytest.approx(25, abs=2)


def test_compact_set_recovers_known_jitter_and_shimmer():
    assert compute_compact_statistics(synthesize_vowel(jitter=0.008))["jitter_percent_mean"] == pytest.approx(
        0.8, rel=0.15
    )
    assert compute_compact_statistics(synthesize_vowel(shimmer=0.08))[
        "shimmer_percent_mean"
    ] == pytest.approx(8, rel=0.15)


def test_padding_and_gain_change_only_level():
    original = compute_compact_statistics(load_example_waveform())
    padded = compute_compact_statistics(
        np.concatenate([make_silence(2), load_example_waveform() / 10, make_silence(2)])
    )
    assert padded["level_db"] == pytest.approx(original["level_db"] - 20, abs=0.3)
    z_scores = compute_differences(original, padded)
    assert next(iter(z_scores)) == "level_db"
    assert max(abs(z_scores[name]) for name in MEASURES if name != "level_db") < 0.3


def test_feature_sets_ignore_dc_offset():
    speech = load_example_waveform()[:SAMPLE_RATE]
    for definition in SETS.values():
        assert definition(speech + np.float32(0.3)) == pytest.approx(
            definition(speech), rel=0.02, abs=0.02
        ), definition.name


def test_quality_set_ignores_long_silence():
    padded = np.concatenate([load_example_waveform(), make_silence(120)])
    assert SETS["quality"](padded) == pytest.approx(SETS["quality"](load_example_waveform()), rel=0.03)


def test_differences_rank_pitch_high_after_pitch_shift():
    z_scores = compute_differences(
        compute_compact_statistics(load_example_waveform()),
        compute_compact_statistics(load_example_waveform(examples.SHIFTED)),
    )
    assert "f0_hz_p50" in list(z_scores)[:3]
    assert z_scores["f0_hz_p50"] > 1


def test_differences_omit_pitch_for_unvoiced_audio():
    assert "f0_hz_p50" not in compute_differences(
        compute_compact_statistics(load_example_waveform()), compute_compact_statistics(make_noise(1))
    )


def test_typical_values_cover_every_measure():
    assert set(load_typical_values()) == set(MEASURES)
    pitch = load_typical_values()["f0_hz_p50"]
    assert pitch["male"]["neutral"][2] < pitch["female"]["neutral"][2] < pitch["female"]["angry"][2]


def test_get_feature_set_lists_choices_for_unknown_name():
    with pytest.raises(EarmarkError, match="compact, large"):
        get_feature_set("egemaps")
