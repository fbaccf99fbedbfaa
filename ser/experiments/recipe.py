"""The validated settings of an experiment, which are sufficient to reproduce it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

from sklearn.base import BaseEstimator, clone

from ser.audio.cleanup import DENOISERS
from ser.experiments import ExperimentError
from ser.experiments.conditions import CONDITION_TITLES
from ser.experiments.demographics import GROUPS
from ser.experiments.estimators import ESTIMATORS, build_feature_pipeline
from ser.experiments.methods import METHODS, REDUCTIONS
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.settings import RecipeSettings
from ser.experiments.splits import SPLITS
from ser.experiments.tasks import EXPERIMENT_TASKS
from ser.experiments.views import FEATURE_VIEWS, FRAMES, PITCH, WAVEFORM, FeatureView

MAX_FOLDS = 50
CHOICES: dict[str, Collection[str]] = {
    "task": EXPERIMENT_TASKS,
    "denoise": ("none", *DENOISERS),
    "features": FEATURE_VIEWS,
    "frames": FRAMES,
    "reduction": REDUCTIONS,
    "classifier": METHODS,
    "split": SPLITS,
    "condition": CONDITION_TITLES,
}


@dataclass(frozen=True)
class Recipe(RecipeSettings):
    def __post_init__(self) -> None:
        self._check_values()
        self._check_split()
        if not self.method.supports_task(self.task):
            raise ExperimentError(f"{self.classifier} is for the task {' or '.join(self.method.tasks)}.")
        for name, value in self.method.fixed_settings.items():
            object.__setattr__(self, name, value)

    def _check_values(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            expected_type = type(field.default)
            parts = value if isinstance(value, tuple) else ()
            if type(value) is not expected_type or not all(isinstance(part, str) for part in parts):
                raise ExperimentError(
                    f"{field.name} must be {_TYPE_DESCRIPTIONS[expected_type]}, got {value!r:.40}."
                )
            if field.name in CHOICES and value not in CHOICES[field.name]:
                choices = ", ".join(CHOICES[field.name])
                raise ExperimentError(f"There is no {field.name} named {value}. Choose from {choices}.")
        if not self.data_names:
            raise ExperimentError("Choose a corpus or a folder to run on.")
        if len(set(self.data_names)) < len(self.data_names):
            raise ExperimentError("Name each corpus and folder once.")
        if not 0 <= self.seed < 2**32:
            raise ExperimentError(f"The seed must be from 0 to {2**32 - 1}, got {self.seed}.")

    def _check_split(self) -> None:
        if not 2 <= self.folds <= MAX_FOLDS:
            raise ExperimentError(f"Choose from 2 to {MAX_FOLDS} folds, not {self.folds}.")
        if self.split == "group":
            if self.test not in GROUPS or self.train not in ("", *GROUPS) or self.train == self.test:
                raise ExperimentError(
                    f"Name a group to test on, and if you wish another to train on: {', '.join(GROUPS)}."
                )
        elif self.train or (self.test and self.split != "corpus"):
            raise ExperimentError("train goes with the group split, and test with the group or corpus split.")
        elif self.test and self.test not in self.data_names:
            raise ExperimentError(f"The corpus to test on must be one of {', '.join(self.data_names)}.")

    def get_views(self) -> dict[str, FeatureView]:
        views_by_name = {
            "frames": FRAMES[self.frames],
            "pitch": PITCH,
            "waveform": WAVEFORM,
        }
        views: dict[str, FeatureView] = {}
        for name in self.method.view_names:
            views |= FEATURE_VIEWS[self.features] if name == "vector" else {name: views_by_name[name]}
        return views

    def build_preprocessing(self, *, testing: bool, semitones: int = 0) -> Preprocessing:
        condition = self.condition if testing or self.matched else "clean"
        return Preprocessing(
            semitones, condition, self.denoise, self.remove_silence, self.normalise, self.pre_emphasis
        )

    def build_estimator(self) -> BaseEstimator:
        """Return the unfitted pipeline that follows feature extraction, with every `random_state` set to `seed`."""
        if missing := self.method.missing_dependency:
            raise ExperimentError(f"{self.method.title} needs {missing}")
        features = build_feature_pipeline(
            FEATURE_VIEWS[self.features], z_scores=self.z_scores, reduction=self.reduction
        )
        estimator = clone(ESTIMATORS[self.classifier](features))
        seed_parameters = [name for name in estimator.get_params() if name.endswith("random_state")]
        return estimator.set_params(**dict.fromkeys(seed_parameters, self.seed))


_TYPE_DESCRIPTIONS = {str: "text", bool: "true or false", int: "a whole number", tuple: "a list of names"}


def build_recipe_grid(
    choices: Mapping[str, Any],
    classifiers: Iterable[str],
    conditions: Iterable[str],
    denoisers: Iterable[str],
) -> list[Recipe]:
    """Return a recipe for each combination, and for the comparison method of each classifier that has one."""
    recipes = []
    for classifier, condition, denoise in product(classifiers, conditions, denoisers):
        recipe = Recipe(**{**choices, "classifier": classifier, "condition": condition, "denoise": denoise})
        recipes += [recipe, replace(recipe, classifier=recipe.method.comparison_method or classifier)]
    return list(dict.fromkeys(recipes))
