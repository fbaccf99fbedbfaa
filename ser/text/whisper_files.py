"""Finds a Whisper model in CTranslate2's format, and downloads and converts it on first use."""

import hashlib
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from ser.errors import TranscriberError
from ser.runtime.background import start_background_process

CHECKPOINT_FILE_NAMES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
_CONVERTED_FILE_NAMES = ("config.json", "tokenizer.json", "model.bin")


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    download_size: str

    def download_files(self, file_names: Iterable[str], output_directory: Path) -> None:
        # `hf_hub_download` would send the user's saved token and telemetry, and keep the float32 weights for good.
        from huggingface_hub import hf_hub_url
        from huggingface_hub.file_download import http_get

        for file_name in file_names:
            with (output_directory / file_name).open("wb") as file:
                url = hf_hub_url(self.repository, file_name, revision=self.revision)
                http_get(url, file, displayed_filename=f"{self.repository}/{file_name}")


HUB_MODELS = {
    "tiny": HubModel("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "150 MB"),
    "base": HubModel("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", "290 MB"),
    "small": HubModel("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", "970 MB"),
    "medium": HubModel("openai/whisper-medium", "abdf7c39ab9d0397620ccaea8974cc764cd0953e", "3.1 GB"),
    "turbo": HubModel("openai/whisper-large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9", "1.6 GB"),
    "large": HubModel("openai/whisper-large-v3", "06f233fe06e710322aca913c1bc4249a0d71fce1", "3.1 GB"),
}


def find_model_directory(model: str) -> Path:
    """Return where the converted `model`, a key of `HUB_MODELS` or a directory, is or will be."""
    if model in HUB_MODELS:
        return user_cache_path("earmark") / f"transcriber-{model}-{HUB_MODELS[model].revision[:12]}"
    directory = Path(model).expanduser()
    if _has_files(directory, _CONVERTED_FILE_NAMES):
        return directory
    if not _has_files(directory, CHECKPOINT_FILE_NAMES):
        raise TranscriberError(
            f"transcriber must be one of {', '.join(HUB_MODELS)}, or a directory with a Whisper model's "
            f"{', '.join(CHECKPOINT_FILE_NAMES)} (or CTranslate2's model.bin), got {model!r}."
        )
    weights = (directory / "model.safetensors").resolve()
    version = f"{weights} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
    return (
        user_cache_path("earmark") / f"transcriber-local-{hashlib.sha256(version.encode()).hexdigest()[:12]}"
    )


def ensure_model_directory(model: str) -> Path:
    """Return the directory of the converted `model`, after downloading and converting it if necessary."""
    directory = find_model_directory(model)
    if not directory.is_dir():
        try:
            _write_model_directory(model, directory)
        except TranscriberError:
            raise
        # The hub client raises the exceptions of several libraries, which share no base class.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise TranscriberError(
                f"The transcription model could not be fetched ({cause}). {_format_advice(model)}"
            ) from error
    return directory


def _has_files(directory: Path, file_names: Iterable[str]) -> bool:
    return all((directory / file_name).is_file() for file_name in file_names)


def _format_advice(model: str) -> str:
    if model not in HUB_MODELS:
        return f"Check that {model} holds a whole Whisper model in float32 or float16."
    return (
        f"Check the connection and the free disk space, and try again. Or download {', '.join(CHECKPOINT_FILE_NAMES)} "
        f"from https://huggingface.co/{HUB_MODELS[model].repository} into a directory, "
        "and set EARMARK_TRANSCRIBER to it."
    )


def _write_model_directory(model: str, directory: Path) -> None:
    from filelock import FileLock

    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if directory.is_dir():
            return
        # Only a complete model ever has the final name. A killed process may have left this directory behind.
        work_directory = directory.with_suffix(".partial")
        shutil.rmtree(work_directory, ignore_errors=True)
        output_directory = work_directory / "converted"
        output_directory.mkdir(parents=True)
        try:
            if model in HUB_MODELS:
                HUB_MODELS[model].download_files(CHECKPOINT_FILE_NAMES, work_directory)
            _run_conversion(
                model, work_directory if model in HUB_MODELS else Path(model).expanduser(), output_directory
            )
            output_directory.rename(directory)
        finally:
            shutil.rmtree(work_directory, ignore_errors=True)


def _run_conversion(model: str, checkpoint_directory: Path, output_directory: Path) -> None:
    """Convert in another process, which returns the float32 weights' memory to the system when it ends."""
    with start_background_process(
        "ser.text.whisper_conversion",
        str(checkpoint_directory),
        str(output_directory),
        stderr=subprocess.PIPE,
    ) as process:
        _, error_output = process.communicate()
    if process.returncode:
        cause = error_output.strip().rpartition("\n")[2] or f"exit status {process.returncode}"
        raise TranscriberError(
            f"The transcription model could not be converted ({cause}). {_format_advice(model)}"
        )
