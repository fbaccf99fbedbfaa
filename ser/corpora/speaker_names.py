"""Decides which speaker names denote the same person."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from ser.corpora.clip_metadata import casefold_text

_LOCAL_SPEAKER = re.compile(r"(?:speaker|spkr?|talker)(?:[ _-]?\d{1,2}|[ _-][a-z])", re.IGNORECASE)
_SPEAKER_SEQUENCES = ("abcdefgh", "01234567", "12345678", [f"s{number}" for number in range(1, 9)])
_ROLE_NAMES = {"agent", "callee", "caller", "client", "customer", "interviewee", "interviewer", "operator"}


def is_local_speaker(name: str) -> bool:
    """Return whether `name` numbers a speaker within one recording, as SPEAKER_00, spk1 and Speaker A do."""
    return bool(_LOCAL_SPEAKER.fullmatch(name))


def is_cluster_name(name: str) -> bool:
    """Return whether `name` is a bare index, such as 0, S1 or A, which diarizers write into RTTM."""
    return bool(re.fullmatch(r"s?\d|[a-h]", name, re.IGNORECASE))


def is_role_name(name: str) -> bool:
    """Return whether `name` is a role in a call or an interview, which another person has in each recording."""
    return to_speaker_key(name) in _ROLE_NAMES


def is_diarizer_speaker(name: str) -> bool:
    """Return whether `name` is spelt as pyannote's, or has the number 0, from which only programs count."""
    return bool(re.fullmatch(r"SPEAKER_\d\d|\D+0+", name)) and is_local_speaker(name)


def select_enumerated_speakers(path_speakers: Iterable[tuple[str, str]]) -> set[str]:
    """Return the names that enumerate the speakers of each recording anew: A and B, 1 and 2, S1 and S2, or roles.

    `path_speakers` has each span's recording and speaker. Letters and numbers are a corpus's ids if a recording of
    several people has a gap, as A with C does, or if no recording has several.
    """
    names_by_path = defaultdict(set)
    for path, name in path_speakers:
        names_by_path[path].add(name)
    key_sets = [set(map(to_speaker_key, names)) for names in names_by_path.values()]
    enumerated_keys = set(_ROLE_NAMES)
    for sequence in _SPEAKER_SEQUENCES:
        groups = [members for keys in key_sets if len(members := keys.intersection(sequence)) > 1]
        if all(members == set(sequence[: len(members)]) for members in groups):
            enumerated_keys.update(*groups)
    return {
        name for names in names_by_path.values() for name in names if to_speaker_key(name) in enumerated_keys
    }


def qualify_speaker(name: str, recording_path: str) -> str:
    """Return a name that is unique in the corpus, for the speaker `name` of one recording."""
    return f"{PurePosixPath(recording_path).with_suffix('')}-{name}"


def to_speaker_key(name: str) -> str:
    """Return the key that is equal for names that differ only in case, spacing or Unicode composition."""
    return unicodedata.normalize("NFC", casefold_text(name))


def select_speaker_spellings(names: Iterable[str]) -> dict[str, str]:
    """Return the most frequent spelling among `names` for each speaker key. The first wins a tie."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        spellings.setdefault(to_speaker_key(name), name)
    return spellings
