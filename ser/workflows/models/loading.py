"""Loads the bundle to analyze with: the store's active version, or a model file."""

import hashlib
import os
from collections.abc import Collection

from ser.errors import ModelError
from ser.models.bundle import ModelBundle
from ser.models.model_file import ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.settings import read_settings

type ModelSource = ModelBundle | ModelFile | str | os.PathLike[str]


def read_model_file(path: str | os.PathLike[str]) -> ModelFile:
    """Read the model file at `path`. Raises `ModelError` if it cannot be opened or is damaged."""
    return ModelFile.read(path, load_pretrained_bundle())


def resolve_model(model: ModelSource | None) -> ModelBundle:
    """Return the bundle for `model`, or the active one for None. A model file's version is named by its content."""
    if model is None:
        return load_active_bundle()
    if isinstance(model, ModelBundle):
        return model
    pretrained = load_pretrained_bundle()
    model_file = model if isinstance(model, ModelFile) else read_model_file(model)
    if model_file.find_outdated_tasks(pretrained):
        raise ModelError(
            "This model was fitted for another release of Earmark. Train it again, or refit it in its store."
        )
    return model_file.apply_to(pretrained, f"file-{hashlib.sha256(model_file.to_bytes()).hexdigest()[:8]}")


def load_active_bundle(*, public_only: bool = False) -> ModelBundle:
    """Return the active version's bundle. Without a store, return the pretrained one and create no store.

    With `public_only`, only the questions that the admin has made public are included.
    """
    if not read_settings().has_store:
        return load_pretrained_bundle()
    # SQLAlchemy takes longer to import than a clip takes to analyse.
    from ser.workflows.models.versions import load_stored_bundle

    return load_stored_bundle(public_only=public_only) or load_pretrained_bundle()


def download_encoders(groups: Collection[str] | None = None) -> None:
    """Download each missing encoder behind the layout's `groups`, or all. Raises `EncoderError` if that fails."""
    for encoder in load_pretrained_bundle().get_encoders(groups):
        encoder.ensure_model_file()
