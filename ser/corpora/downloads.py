"""Downloads public corpora from their publishers."""

from dataclasses import dataclass
from pathlib import Path

import pooch
from platformdirs import user_cache_path

from ser.corpora.sources import CorpusError


@dataclass(frozen=True)
class CorpusDownload:
    title: str
    url: str
    checksum: str
    size_mb: int
    terms: str

    @property
    def notice(self) -> str:
        return f"{self.title}, {self.size_mb} MB from {self.url}. {self.terms}"


DOWNLOADS = {
    "emodb": CorpusDownload(
        "EmoDB",
        "https://zenodo.org/records/7447302/files/emodb.zip",
        "md5:9d21362dbc5676ef3ab4745d83ced0db",
        40,
        "Licence: CC BY 4.0. Credit Burkhardt and others (2005), A Database of German Emotional Speech.",
    ),
    "ravdess": CorpusDownload(
        "RAVDESS",
        "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip",
        "md5:bc696df654c87fed845eb13823edef8a",
        208,
        "Licence: CC BY-NC-SA 4.0, so no commercial use, and share what you derive on the same terms. "
        "Credit Livingstone and Russo (2018).",
    ),
}


def download_corpus(name: str, *, progress_bar: bool = False) -> Path:
    """Return the path of the corpus's zip in the user cache directory, after verifying its checksum.

    The zip is downloaded unless it is cached.
    """
    download = DOWNLOADS[name]
    cache_directory = user_cache_path("earmark", appauthor=False) / "corpora"
    try:
        return Path(
            pooch.retrieve(
                download.url, download.checksum, f"{name}.zip", cache_directory, progressbar=progress_bar
            )
        )
    except ValueError as error:
        raise CorpusError(
            f"The download of {download.title} does not match its checksum. Try again."
        ) from error
    except OSError as error:
        raise CorpusError(
            f"{download.title} cannot be downloaded. Check the connection, or get {download.url} and import that."
        ) from error
