"""A run as a small JSON file: its recipe, and enough of its result to tell whether a rerun matches."""

import json
from dataclasses import dataclass
from importlib.metadata import version

from ser.experiments import ExperimentError
from ser.experiments.recipe import Recipe
from ser.experiments.settings import RecipeSettings
from ser.runtime.version import get_version
from ser.workflows.experiments.results import RunSummary

MAX_RUN_FILE_BYTES = 2**16


@dataclass(frozen=True)
class RunFile:
    recipe: Recipe
    fingerprint: object = None
    ua: object = None

    def matches_recipe(self, recipe: Recipe) -> bool:
        """Return whether `recipe` equals this file's recipe, apart from the location of the clips."""
        locations = {"corpora": recipe.corpora, "folders": recipe.folders}
        return self.recipe.to_dict() | locations == recipe.to_dict()

    def compare_result(self, summary: RunSummary) -> str:
        """Return a sentence that says whether `summary` reproduces this file's result."""
        if self.fingerprint is None:
            return "The file holds no result to compare with."
        if self.fingerprint != summary.fingerprint:
            return f"These are not the clips and labels that gave the file's UA of {self.ua}."
        if self.ua != round(summary.ua.value, 2):
            return (
                f"The file has UA {self.ua} on the same clips. "
                "Earmark's version, a library's version or the processor may differ."
            )
        return "This reproduces the file's result."


def serialize_run(recipe: RecipeSettings, summary: RunSummary) -> str:
    result = {"fingerprint": summary.fingerprint, "ua": round(summary.ua.value, 2)}
    versions = {"earmark": get_version()} | {name: version(name) for name in ("numpy", "scikit-learn")}
    return json.dumps({"recipe": recipe.to_dict(), "result": result, "versions": versions}, indent=2) + "\n"


def parse_run_file(data: bytes, name: str) -> RunFile:
    try:
        content = json.loads(data[:MAX_RUN_FILE_BYTES])
        result = content.get("result", {})
        return RunFile(Recipe.from_dict(content["recipe"]), result.get("fingerprint"), result.get("ua"))
    except (ValueError, KeyError, AttributeError, RecursionError) as error:
        raise ExperimentError(
            f"{name} is not a run file. Download one from the Experiments page, or save one with --save."
        ) from error
