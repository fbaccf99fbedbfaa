"""The train and test splits that an experiment can use. `folds` generates them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SplitStrategy:
    title: str
    description: str
    optimistic: bool = False
    needs_speakers: bool = False
    transfer: bool = False  # from one set of clips to another, which `train` and `test` name


SPLITS = {
    "speaker": SplitStrategy(
        "By speaker", "Every test speaker is a stranger to the model.", needs_speakers=True
    ),
    "corpus": SplitStrategy(
        "Across corpora",
        "Tests on a corpus that took no part in training, on the classes that both sides have.",
        transfer=True,
    ),
    "group": SplitStrategy(
        "From one group to another",
        "Trains on one group of people, such as adults, and tests on another, such as children.",
        transfer=True,
    ),
    "own-voice": SplitStrategy(
        "With the speaker's own voice (optimistic)",
        "As by speaker, but half of each test speaker's clips join the training. It says nothing about strangers.",
        optimistic=True,
        needs_speakers=True,
    ),
    "random": SplitStrategy(
        "At random (optimistic)",
        "The same speakers are in training and test, so the model can score by knowing their voices.",
        optimistic=True,
    ),
}
