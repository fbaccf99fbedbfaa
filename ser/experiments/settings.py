"""The settings of an experiment as plain data, from which a stored run is described without a numerical library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import PurePath
from typing import Any, Self

from ser.experiments import ExperimentError
from ser.experiments.methods import METHODS, Method


@dataclass(frozen=True)
class RecipeSettings:
    """The fields of a `Recipe`, unvalidated."""

    corpora: tuple[str, ...] = ()  # in the store
    folders: tuple[str, ...] = ()  # or zips
    task: str = "emotion"
    denoise: str = "none"
    remove_silence: bool = True
    normalise: bool = True
    pre_emphasis: bool = False
    features: str = "compact"
    frames: str = "mfcc"
    z_scores: bool = True
    reduction: str = "none"
    classifier: str = "svm"
    split: str = "speaker"
    folds: int = 5
    train: str = ""  # a group; by default, everyone who is not tested
    test: str = ""  # a group, or a corpus; by default, each corpus in turn
    condition: str = "clean"  # of the test clips
    matched: bool = False  # whether the condition also applies to the training clips
    shuffle_labels: bool = False
    seed: int = 0

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        if unknown := values.keys() - {field.name for field in fields(cls)}:
            raise ExperimentError(f"An experiment has no setting named {min(unknown)}.")
        arguments: dict[str, Any] = {
            name: tuple(value) if type(value) is list else value for name, value in values.items()
        }
        return cls(**arguments)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def data_names(self) -> list[str]:
        """The names of the corpora and directories.

        A directory's name is its last component, unless two would collide.
        """
        short_names = [*self.corpora, *(PurePath(directory).name for directory in self.folders)]
        return short_names if len(set(short_names)) == len(short_names) else [*self.corpora, *self.folders]

    @property
    def method(self) -> Method:
        return METHODS[self.classifier]
