"""The entry links, worker ids and completion links of crowd platforms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

PLATFORMS = {"prolific": "Prolific", "other": "Another, or a class with ids"}
OUTCOMES = {
    "finished": "Finished",
    "screened_out": "Screened out",
    "turned_away": "Turned away",
    "left": "Left",
    "careless": "Careless",
}
# The query parameters of the worker id and the submission id, by platform.
QUERY_PARAMETERS = {
    "prolific": ("PROLIFIC_PID", "SESSION_ID"),
    "other": ("participant", ""),
}
# Other characters could add a second id to a list that is pasted for approval.
WORKER_ID_PATTERN = re.compile(r"[\w@.-]+")
_MAX_ID_LENGTH = 100


@dataclass(frozen=True)
class Worker:
    """A participant's identity on a crowd platform. Anyone can forge it, so it grants no access."""

    platform: str
    id: str
    submission_id: str | None = None


@dataclass(frozen=True)
class CompletionLink:
    """The completion code and return link for all participants with one outcome. The fields are stored as JSON."""

    code: str = ""
    url: str = ""

    def build_return_url(self, platform: str) -> str:
        if self.code and not self.url and platform == "prolific":
            return f"https://app.prolific.com/submissions/complete?{urlencode({'cc': self.code})}"
        return self.url


def add_platform_placeholders(link: str, platform: str) -> str:
    """Return `link` with the placeholders that `platform` fills in."""
    names = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID") if platform == "prolific" else ()
    return link + "".join(f"&{name}={{{{%{name}%}}}}" for name in names)


def parse_worker(query: Mapping[str, str]) -> Worker | None:
    # A placeholder that the platform did not fill in, such as {{%PROLIFIC_PID%}}, is ignored.
    """Return the worker that the URL parameters in `query` identify, or None."""
    parameters = {
        name.lower(): value.strip()[:_MAX_ID_LENGTH] for name, value in query.items() if "{" not in value
    }
    for platform, names in QUERY_PARAMETERS.items():
        worker_id, submission_id = (parameters.get(name.lower()) or None for name in names)
        if worker_id and (platform == "other" or WORKER_ID_PATTERN.fullmatch(worker_id)):
            return Worker(platform, worker_id, submission_id)
    return None
