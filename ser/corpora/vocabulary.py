"""Maps the headings and label words that users write to canonical columns and values."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache

from ser.corpora.clip_metadata import METADATA_COLUMNS, ClipMetadata, Labels
from ser.corpora.sources import CorpusError
from ser.corpora.speaker_names import is_local_speaker


def _build_synonym_map(**spellings: str) -> dict[str, str]:
    """Map each keyword, and each of its space-separated synonyms, to that keyword."""
    return {
        spelling: canonical
        for canonical, synonyms in spellings.items()
        for spelling in (canonical, *synonyms.split())
    }


_COLUMNS = _build_synonym_map(
    file="filename filepath path audio audiofile audiopath clip wav wavfile wavpath recording audiofilepath",
    start="begin onset tmin xmin from",
    end="stop finish offset tmax xmax to",
    duration="dur length",
    channel="channelid channelindex channelnumber channelno",
    speaker="speakerid speakername spk spkid spkr spkrid actor actorid talker clientid",
    sex="gender",
    age="agegroup",
    language="lang locale",
    emotion="label emo emotionlabel emotionclass emoclass feeling",
    origin="",
    generator="",
    disguise="",
    transcript="transcription text sentence",
    note="comment",
)
COLUMNS = tuple(dict.fromkeys(_COLUMNS.values()))
LOCATOR_COLUMNS = ("file", "start", "end", "duration")
_TIME_WORDS = "|".join(word for word, column in _COLUMNS.items() if column in ("start", "end", "duration"))
# Matches a normalized heading such as those of `segment_start_time`, `stop (ms)` and `Begin Time - hh:mm:ss.ms`.
_TIME_HEADING = re.compile(
    rf"(?:seg|segment|utt|utterance|turn|region|time|t)??(?P<word>{_TIME_WORDS})(?:time|timestamp)?(?:in)?"
    r"(?P<unit>|s|secs?|seconds?|ssmsec|(?:hh)?mmss(?:ms)?|(?P<milliseconds>ms|msecs?|millis|milliseconds?)"
    r"|(?P<unsupported>samples?|frames?|mins?|minutes?))"
)
# These synonyms apply only if no other heading gives the column.
_FALLBACK_HEADINGS = ("audiofilepath", "clientid", "locale")
_FREE_TEXT_COLUMNS = ("transcript", "note")
_EMOTIONS = _build_synonym_map(
    neutral="neu neut neutrality",
    happy="hap happiness joy joyful",
    sad="sadness",
    angry="ang anger",
    fearful="fea fear afraid scared frightened",
    disgusted="dis disgust",
    surprised="sur surprise pleasant_surprise pleasant_surprised",
    bored="bor boredom",
    calm="calmness",
    excited="exc excitement",
    frustrated="fru frustration",
)
# The codes of MSP-Podcast's `EmoClass` column, except O ("other") and X ("no agreement").
MSP_CODES = dict(
    zip(
        "ASHUFDCN",
        ["angry", "sad", "happy", "surprised", "fearful", "disgusted", "contempt", "neutral"],
        strict=True,
    )
)
_SEXES = _build_synonym_map(f="female woman girl w female_feminine", m="male man boy male_masculine")
_ORIGINS = _build_synonym_map(
    natural="real bonafide bona_fide human genuine",
    synthetic="fake spoof spoofed deepfake",
    tts="",
    vc="",
    vocoded="",
    replay="replayed",
)
_MISSING_VALUES = {
    "",
    "-",
    "?",
    "na",
    "n/a",
    "#n/a",
    "#value!",
    "#ref!",
    "#div/0!",
    "#name?",
    "#num!",
    "#null!",
    "nan",
    "nat",
    "null",
    "unknown",
    "<na>",
    "do_not_wish_to_say",
}
# In this letter case, these are names or words.
_MISSING_VALUE_HOMONYMS = ("Na", "Nan", "Nat")
# Matches placeholders for a missing label, and directory names that do not denote a class.
_PLACEHOLDER_LABEL = re.compile(
    r"(none|no_label|x+|oth|others?|unlabell?ed|unknown|unsorted|unsure|unclear|undefined|todo|tbd|misc|cant_tell"
    r"|test(ing)?|train(ing)?|dev|val|valid|validation|eval|evaluation|(new|untitled)_folder|copy|old|backup|te?mp"
    r"|audio|wavs?|data|clips|raw)[_\d()]*"
)


def normalize_word(cell: str) -> str:
    """Return `cell` in NFKC form and lower case, with whitespace collapsed and no trailing full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).lower().split()).rstrip(".")


@lru_cache(1024)
def _normalize_key(cell: str) -> str:
    return re.sub(r"[ -]", "_", normalize_word(cell))


@lru_cache(1024)
def normalize_heading(heading: str) -> str:
    """Return the letters and digits of `heading`, in lower case."""
    return re.sub(r"[\W_]", "", normalize_word(heading))


@lru_cache(1024)
def find_standard_column(heading: str) -> str | None:
    """Return the member of `COLUMNS` that a heading or tier name denotes, ignoring a plural or a time unit."""
    name = normalize_heading(heading)
    if match := match_time_heading(heading):
        return None if match["unsupported"] else _COLUMNS[match["word"]]
    return _COLUMNS.get(name) or _COLUMNS.get(name.removesuffix("s"))


@lru_cache(1024)
def match_time_heading(heading: str) -> re.Match[str] | None:
    """Match the heading of a time. The groups are `word` and `unit`, which may be `milliseconds` or `unsupported`."""
    return _TIME_HEADING.fullmatch(normalize_heading(heading))


def find_exported_column(heading: str) -> str | None:
    """Return the member of `COLUMNS` that `heading` denotes in an export, where a synonym is an extra column."""
    return "file" if heading == "file_name" else heading if heading in COLUMNS else None


def is_fallback_heading(heading: str) -> bool:
    return normalize_heading(heading) in _FALLBACK_HEADINGS


def normalize_emotion(spelling: str) -> str:
    """Return the canonical name of a known emotion, or any other `spelling` in lower case."""
    return _EMOTIONS.get(_normalize_key(spelling), normalize_word(spelling))


def is_known_emotion(spelling: str) -> bool:
    return _normalize_key(spelling) in _EMOTIONS


def holds_emotions(spellings: Iterable[str]) -> bool:
    """Return whether at least half of `spellings` are known emotions."""
    results = list(map(is_known_emotion, spellings))
    return 2 * sum(results) >= len(results)


def find_origin(spelling: str) -> str | None:
    return _ORIGINS.get(_normalize_key(spelling))


def is_placeholder_label(spelling: str) -> bool:
    return bool(_PLACEHOLDER_LABEL.fullmatch(_normalize_key(spelling)))


def describe_ambiguity(word: str) -> str:
    """Return the reason why `word` needs the user's mapping to count as an emotion, or "" if it does not."""
    if is_known_emotion(word):
        return ""
    if not re.search(r"[^\W\d]", word) or (word.isascii() and len(normalize_word(word)) <= 2):
        return "a code"
    if re.search(r"[,;/|+&\[{]", word) or len(word.split()) > 3:
        return "more than one word"
    if find_origin(word):
        return "an origin"
    close_matches = get_close_matches(
        _normalize_key(word), [name for name in _EMOTIONS if len(name) > 4], 1, 0.8
    )
    # "Unhappy" is similar to "happy" but is not a typo, so the first letter and the length must also match.
    is_typo = (
        close_matches
        and close_matches[0][0] == _normalize_key(word)[0]
        and abs(len(close_matches[0]) - len(word)) <= 1
    )
    return f"perhaps a slip for {_EMOTIONS[close_matches[0]]}" if is_typo else ""


def clean_cell(cell: str) -> str:
    """Return `cell` stripped, or "" for a missing value.

    The ".0" that pandas appends in an integer column with missing values is removed.
    """
    return "" if _is_missing_value(cell.strip()) else re.sub(r"^(\d+)\.0$", r"\1", cell.strip())


def _is_missing_value(text: str) -> bool:
    return text.lower() in _MISSING_VALUES and text not in _MISSING_VALUE_HOMONYMS


def normalize_cell(column: str, cell: str) -> str:
    """Return the value of `cell`, or "" for none. Free text has no markers of a missing value."""
    if column in METADATA_COLUMNS:
        return clean_cell(cell)
    text = cell.strip()
    return "" if column not in _FREE_TEXT_COLUMNS and _is_missing_value(text) else text


def normalize_labels(cells: Mapping[str, str], location: str) -> Labels:
    """Normalize the values of `cells`, which is keyed by column, except for the emotion.

    An error message starts with `location`.
    """
    labels = {column: value for column, cell in cells.items() if (value := normalize_cell(column, cell))}
    # Under the heading "label", a spoof corpus gives origins.
    if "origin" not in labels and find_origin(labels.get("emotion", "")):
        labels["origin"] = labels.pop("emotion")
    # Under the heading "label", a diarization gives speakers.
    if "speaker" not in labels and is_local_speaker(labels.get("emotion", "")):
        labels["speaker"] = labels.pop("emotion")
    for column in labels.keys() & {"sex", "language", "origin", "disguise"}:
        labels[column] = normalize_word(labels[column])
    if "age" in labels:
        labels["age"] = _normalize_age(labels["age"])
    if "sex" in labels:
        labels["sex"] = _SEXES.get(labels["sex"], labels["sex"])
    if "origin" in labels:
        if not (origin := find_origin(labels["origin"])):
            choices = ", ".join(dict.fromkeys(_ORIGINS.values()))
            raise CorpusError(f"{location} gives the origin as {labels['origin']}. Use one of {choices}.")
        labels["origin"] = origin
    return labels


def parse_metadata(cells: Mapping[str, str], location: str) -> ClipMetadata:
    """Parse the fields of a form.

    The user typed them deliberately, so only a code or an origin is rejected as an emotion.
    """
    labels = normalize_labels(cells, location)
    if word := labels.get("emotion"):
        if describe_ambiguity(word) in ("a code", "an origin"):
            raise CorpusError(f"{location} gives the emotion as {word}. Name an emotion, such as happy.")
        labels["emotion"] = normalize_emotion(word)
    return ClipMetadata(**labels)


def _normalize_age(cell: str) -> str:
    """Return an age as a plain number (spreadsheets save 31 as 31.0 or 31,0), or an age group in lower case."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        return normalize_word(cell)
