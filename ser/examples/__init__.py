"""The bundled example clips. `python -m training.examples` builds them, and CREDITS.md lists their sources."""

from pathlib import Path

CREDIT = (
    "The emotions are lines from the games MegaGlest (the Glest and MegaGlest teams) and Flare (Clint Bellanger and "
    "others), joined by us and under CC BY-SA 3.0. They were chosen, and named, by what the model hears in them. "
    "The call is staged. The reading is a LibriVox volunteer's (public domain), and the synthetic voices are Flite's."
)
_FILE_STEMS = {
    "A person reading": "1-reading",
    "The same person, pitch raised": "2-shifted",
    "The same person, at length": "4-longer-reading",
    "A synthetic voice": "3-synthetic",
    "An angry voice": "5-angry",
    "A sad voice": "6-sad",
    "A happy voice": "7-happy",
    "A disguised voice": "8-disguised",
    "A staged scam call": "9-call",
}
TITLES = tuple(_FILE_STEMS)
NATURAL, SHIFTED, LONG, SYNTHETIC, ANGRY, SAD, HAPPY, DISGUISED, CALL = TITLES
EMOTION_TITLES = {ANGRY: "angry", SAD: "sad", HAPPY: "happy"}  # model-labelled


def get_example_path(title: str) -> Path:
    return Path(__file__).with_name(f"{_FILE_STEMS[title]}.opus")
