"""The hand-set thresholds that turn the heads' scores into verdicts."""

from dataclasses import dataclass

from ser.models.detector import LOWER_LOG_ODDS, UPPER_LOG_ODDS


@dataclass(frozen=True)
class DecisionThresholds:
    """Every field is part of `ModelBundle.identity`, which results cite as `base`.

    Thresholds that training fits, such as the emotion grades and the speaker head's, are stored with the heads.
    """

    # Speech
    min_speech_log_odds: float = 0.0
    """A window with lower log-odds of speech is another sound, and is left out."""
    min_lone_speech_log_odds: float = -0.13
    """This applies instead to a recording's only window, which may be a single word."""
    min_verdict_speech_s: float = 1.0
    """With less speech, the verdicts on origin, disguise and speaker are "unsure"."""
    min_condition_probability: float = 0.5
    """A recording condition, such as noise, is reported from this probability."""
    whisper_max_voiced_proportion: float = 0.2
    """Speech in which fewer frames have a pitch is whispered."""

    # Origin and disguise of a whole voice
    detector_lower_log_odds: float = LOWER_LOG_ODDS
    """An attack type is ruled out below these calibrated log-odds."""
    detector_upper_log_odds: float = UPPER_LOG_ODDS
    """An attack type is reported from these calibrated log-odds."""
    single_clip_speech_s: float = 4.0
    """The calibration holds for this much speech. The log-odds of synthesis grow with the square root of more."""
    max_duration_gain: float = 2.0
    """They grow by at most this factor, since a voice's and a channel's bias does not average out."""
    min_shift_semitones: float = 1.0
    """A smaller pitch shift disguises nobody, and is more likely a codec artifact."""

    # Suspect spans within a voice
    span_min_window_log_odds: float = 0.0
    """A window needs these log-odds to belong to a suspect span."""
    span_min_window_rise: float = 3.0
    """It must also exceed the voice's typical log-odds by this much."""
    span_min_speech_s: float = 2.0
    """A shorter run of such windows is ignored."""
    span_unsure_z_score: float = 2.5
    """A span that stands out by this many standard errors makes the voice's verdict "unsure"."""
    span_report_z_score: float = 3.0
    """A span that stands out by this many standard errors is reported."""

    # Emotion
    runner_up_min_ratio: float = 0.6
    """A second emotion is named if it has this fraction of the first one's probability."""
    runner_up_min_total: float = 0.6
    """The two emotions must also have this probability together."""
    animated_min_arousal: float = 0.1
    """Lower arousal is "calm"."""
    agitated_min_arousal: float = 0.45
    """Lower arousal is at most "animated"."""

    # Emotion events
    event_min_window_rise: float = 1.5
    """In each window of an event, the emotion's log-odds exceed those at the speaker's start by this much."""
    event_min_mean_rise: float = 2.0
    """That rise must also have this mean over the event."""
    event_min_speech_s: float = 3.0
    """A shorter event is ignored."""

    # Users' own questions
    scale_min_in_domain_weight: float = 0.5
    """A scale is answered only for audio with this in-domain weight."""
    choice_min_margin: float = 0.2
    """A choice is answered if its probability is this fraction of the way from chance to 1."""

    # Speakers
    diarization_min_speech_s: float = 3.5
    """A channel with less speech has one speaker."""
    diarization_min_log_odds: float = 0.3
    """Two clusters with lower log-odds of being different people are merged."""
    merge_min_session_similarity: float = 0.95
    """Two clusters that a comparison calls the same are merged only from this similarity of their sessions.

    Two people in one room can pass the comparison, but rarely have the same distance from the microphone.
    """
    overlap_min_log_odds: float = 0.0
    """Two people speak at once in a block with these log-odds."""
    main_speaker_min_proportion: float = 0.85
    """A speaker with this proportion of the speech stands for the recording in a comparison."""
    identification_min_probability: float = 0.85
    """A known speaker is named from this posterior probability."""
    identification_lead_weight: float = 2.0
    """The best known speaker's log-likelihood ratio gains this multiple of its lead over the second."""
