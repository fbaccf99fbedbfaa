"""The “Beat the model” quiz: clips of known origin, which a visitor and the active model both classify."""

from dataclasses import dataclass
from functools import cache, lru_cache

from ser import examples
from ser.analysis import analyze_recording
from ser.array_types import Waveform
from ser.audio.decode import Recording, decode
from ser.audio.effect_chain import EffectChain
from ser.models.bundle import ModelBundle

NATURAL_ANSWER = "A person, as they spoke"
PITCH_SHIFT_ANSWER = "A person, pitch shifted"
SYNTHETIC_ANSWER = "A synthetic voice"
ANSWERS = (NATURAL_ANSWER, PITCH_SHIFT_ANSWER, SYNTHETIC_ANSWER)


@dataclass(frozen=True)
class QuizRound:
    example: str
    changes: EffectChain
    description: str

    @property
    def answer(self) -> str:
        if self.example == examples.SYNTHETIC:
            return SYNTHETIC_ANSWER
        return PITCH_SHIFT_ANSWER if self.changes.semitones else NATURAL_ANSWER


ROUNDS = (
    QuizRound(examples.HAPPY, EffectChain(), "An actor's lines, untouched."),
    QuizRound(examples.NATURAL, EffectChain(semitones=5), "A reader, raised by five semitones."),
    QuizRound(examples.SYNTHETIC, EffectChain(phone=True), "A speech synthesiser, down a phone line."),
    QuizRound(examples.SAD, EffectChain(phone=True, snr_db=20), "An actor, with noise and a phone line."),
    QuizRound(examples.HAPPY, EffectChain(semitones=-2), "An actor, lowered by just two semitones."),
    QuizRound(examples.NATURAL, EffectChain(phone=True), "A reader, down a phone line."),
    QuizRound(
        examples.ANGRY,
        EffectChain(semitones=4, phone=True),
        "An actor, raised by four semitones, on a phone.",
    ),
    QuizRound(examples.SYNTHETIC, EffectChain(snr_db=5), "A speech synthesiser, in loud noise."),
)


@cache
def synthesize_round_audio(quiz_round: QuizRound) -> Waveform:
    return quiz_round.changes.apply(
        decode(examples.get_example_path(quiz_round.example)).channels[0].astype("float32")
    )


@lru_cache(maxsize=2 * len(ROUNDS))
def predict_answer(quiz_round: QuizRound, bundle: ModelBundle) -> str | None:
    """Return the model's choice among `ANSWERS`, or None if it is unsure."""
    [analysis] = analyze_recording(
        Recording(quiz_round.example, (synthesize_round_audio(quiz_round),)), bundle, speakers=1
    )
    if analysis.disguise.verdict == "shifted":
        return PITCH_SHIFT_ANSWER
    if analysis.spoof.verdict == "synthetic":
        return SYNTHETIC_ANSWER
    return (
        NATURAL_ANSWER if (analysis.spoof.verdict, analysis.disguise.verdict) == ("natural", "none") else None
    )
