"""Reads labels from a corpus's file names, its directory names and its publisher's lists."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath

from ser.corpora.clip_metadata import ClipMetadata, Labels, metadata_to_labels
from ser.corpora.corpus_scan import IGNORE, CorpusScan
from ser.corpora.formats.audformat import get_table_id
from ser.corpora.label_table import TABLE_SUFFIXES, read_tables
from ser.corpora.sources import FileReaders
from ser.corpora.text_parsing import decode_text
from ser.corpora.vocabulary import (
    find_origin,
    find_standard_column,
    is_known_emotion,
    is_placeholder_label,
    normalize_emotion,
    normalize_heading,
    normalize_labels,
)

# CREMA-D includes these tables. They list files, but add no labels to those in the file names.
_PUBLISHER_TABLE = re.compile(
    r"sentencefilenames|videodemographics|finis\w+responses\w*|summarytable|tabulatedvotes"
)
# These directories hold other recordings of the same utterances, and IEMOCAP's whole dialogues.
_EXTRA_AUDIO_PATH = re.compile(r"(^|/)(audiomp3|laryngo|audiovisualclip|dialog/(wav|avi))/")
# CREMA-D's videos repeat its audio, whether that is present as WAV or as MP3.
_VIDEO_COPY_PATH = re.compile(r"(^|/)videoflash/")
_EMODB_EMOTIONS = {
    "w": "angry", "l": "bored", "e": "disgusted", "a": "fearful", "f": "happy", "t": "sad", "n": "neutral",
}  # fmt: skip
_EMODB_SPEAKERS = {
    "03": "m31", "08": "f34", "09": "f21", "10": "m32", "11": "m26",
    "12": "m30", "13": "f32", "14": "f35", "15": "m25", "16": "f31",
}  # fmt: skip
_RAVDESS_EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised")
_SAVEE_EMOTIONS = {
    "a": "angry", "d": "disgusted", "f": "fearful", "h": "happy", "n": "neutral", "sa": "sad", "su": "surprised",
}  # fmt: skip
_IEMOCAP_TURN = re.compile(r"^\[[\d. -]+\]\s+(ses\w+)\s+(\w+)", re.MULTILINE)
_ASVSPOOF_KEYS = ("bonafide", "genuine", "human", "spoof")
# ASVspoof's speaker verification protocols list the same files, with other speakers and keys.
_VERIFICATION_PROTOCOL = re.compile(r"\.asv\.|(^|/)asv/trial_metadata")
_BANGLASER_EMOTIONS = ("happy", "sad", "angry", "surprised", "neutral")
# RAVDESS and BanglaSER share this pattern. Its groups are emotion, intensity, sentence, take and actor.
_RAVDESS_STYLE_NAME = r"0[1-3]-0[12]-0([1-8])-0([12])-0([1-3])-0([1-3])-(\d\d)"
_SPEAKER_DIRECTORY_HEADING = "folders above the emotions"


def _build_acted_metadata(
    speaker: str | None, sex: str | None, age: str | None, language: str, emotion: str | None
) -> ClipMetadata:
    return ClipMetadata(speaker, sex, age, language, emotion, origin="natural")


def _parse_emodb(speaker: str, emotion: str) -> ClipMetadata:
    sex_and_age = _EMODB_SPEAKERS[speaker]
    return _build_acted_metadata(
        f"emodb-{speaker}", sex_and_age[0], sex_and_age[1:], "de", _EMODB_EMOTIONS[emotion]
    )


def _parse_banglaser(emotion: str, *other_fields: str) -> ClipMetadata:
    actor = other_fields[-1]
    return _build_acted_metadata(
        f"banglaser-{actor}", "fm"[int(actor) % 2], None, "bn", _BANGLASER_EMOTIONS[int(emotion) - 1]
    )


def _parse_ravdess(emotion: str, *other_fields: str) -> ClipMetadata:
    actor = other_fields[-1]
    return _build_acted_metadata(
        f"ravdess-{actor}", "fm"[int(actor) % 2], None, "en", _RAVDESS_EMOTIONS[int(emotion) - 1]
    )


def _parse_cremad(actor: str, emotion: str) -> ClipMetadata:
    return _build_acted_metadata(f"cremad-{actor}", None, None, "en", normalize_emotion(emotion))


def _parse_tess(actress: str, emotion: str) -> ClipMetadata:
    name, age = ("OAF", "64") if actress == "o" else ("YAF", "26")
    return _build_acted_metadata(
        f"tess-{name}", "f", age, "en", "surprised" if emotion == "ps" else normalize_emotion(emotion)
    )


def _parse_savee(speaker: str, emotion: str) -> ClipMetadata:
    return _build_acted_metadata(f"savee-{speaker.upper()}", "m", "adult", "en", _SAVEE_EMOTIONS[emotion])


def _parse_mesd(emotion: str, voice: str) -> ClipMetadata:
    """Return metadata without a speaker: MESD's file names distinguish only woman, man and child."""
    sex, age = (None, "child") if voice == "c" else (voice, "adult")
    return _build_acted_metadata(None, sex, age, "es", normalize_emotion(emotion))


def _parse_iemocap(session: str, sex: str) -> ClipMetadata:
    """Return the speaker's metadata.

    `sex` is the last letter of the file name; the letter after the session identifies who wore the motion
    markers.
    """
    return _build_acted_metadata(f"iemocap-{session}{sex.upper()}", sex, "adult", "en", None)


_NAMINGS: dict[str, tuple[str, Callable[..., ClipMetadata]]] = {
    "EmoDB": (rf"({'|'.join(_EMODB_SPEAKERS)})[ab]\d\d([wleaftn])[a-z]", _parse_emodb),
    "RAVDESS": (_RAVDESS_STYLE_NAME, _parse_ravdess),
    "CREMA-D": (r"(1\d{3})_[a-z]{3}_(ang|dis|fea|hap|neu|sad)_(?:lo|md|hi|xx?)", _parse_cremad),
    "TESS": (r"([oy])af?_[a-z]+_(angry|disgust|fear|happy|neutral|ps|sad)", _parse_tess),
    "SAVEE": (r"(dc|je|jk|kl)[_/](a|d|f|h|n|sa|su)\d\d", _parse_savee),
    "MESD": (r"(anger|disgust|fear|happiness|neutral|sadness)_([fmc])_[ab]_[^/]+", _parse_mesd),
    "IEMOCAP": (r"ses(0[1-5])[fm]_(?:impro|script)\w+_([fm])\d{3}", _parse_iemocap),
}


def is_publisher_table(path: str, scan: CorpusScan) -> bool:
    """Return whether `path` only repeats the labels in the file names, as EmoDB's audformat tables do."""
    if get_table_id(path):
        return scan.sources["EmoDB's file names"] == len(scan.entries)
    return bool(_PUBLISHER_TABLE.fullmatch(_get_lowercase_stem(path)))


def exclude_extra_audio(paths: list[str]) -> list[str]:
    """Return `paths` without a publisher's duplicate audio, provided that the corpus's clips are present."""
    for pattern in (_VIDEO_COPY_PATH, _EXTRA_AUDIO_PATH):
        clips = [path for path in paths if not pattern.search(path.lower())]
        if len(clips) < len(paths) and any(map(_match_file_name, clips)):
            paths = clips
    return paths


def read_layout(files: FileReaders, scan: CorpusScan) -> None:
    """Add the labels of the layout to `scan`.

    A publisher's list takes precedence over the file name, and the file name over directory names. The exception
    is the origin, for which a directory name takes precedence over the file name.
    """
    paths = list(scan.entries)
    publisher_metadata = dict(_iter_publisher_metadata(files, scan))
    actor_labels = dict(_iter_cremad_actors(files, scan))
    banglaser_paths = _find_banglaser_files(paths)
    for path, directory_labels in _iter_directory_labels(paths, scan):
        corpus, groups = _match_file_name(path) or ("", ())
        name_labels: Labels = {}
        if path in banglaser_paths:
            corpus = "BanglaSER"
            name_labels = metadata_to_labels(_parse_banglaser(*groups))
        elif corpus:
            _, parse_name = _NAMINGS[corpus]
            name_labels = metadata_to_labels(parse_name(*groups))
        stem = _get_lowercase_stem(path)
        sources = {
            "folders' names": directory_labels,
            f"{corpus}'s file names": name_labels | actor_labels.get(name_labels.get("speaker", ""), {}),
            "the publisher's lists": metadata_to_labels(publisher_metadata.get(stem, ClipMetadata())),
        }
        for source, labels in sources.items():
            scan.entries[path].labels |= labels
            if labels:
                scan.sources[source] += 1
        if "origin" in directory_labels and stem not in publisher_metadata:
            scan.entries[path].labels["origin"] = directory_labels["origin"]


def list_named_corpora(paths: Collection[str]) -> set[str]:
    """Return the corpora whose naming patterns any of `paths` follows."""
    banglaser_paths = _find_banglaser_files(list(paths))
    return {
        "BanglaSER" if path in banglaser_paths else match[0]
        for path in paths
        if (match := _match_file_name(path))
    }


def _get_lowercase_stem(path: str) -> str:
    return PurePosixPath(path).stem.lower()


def _match_file_name(path: str) -> tuple[str, tuple[str, ...]] | None:
    """Return the corpus whose naming pattern matches `path`, and the groups of the match."""
    without_suffix = path.lower().rpartition(".")[0]
    for corpus, (pattern, _) in _NAMINGS.items():
        if match := re.search(rf"(?:^|/){pattern}$", without_suffix):
            return corpus, match.groups()
    return None


def _find_banglaser_files(paths: list[str]) -> set[str]:
    """Return the paths that belong to BanglaSER, whose file names resemble RAVDESS's but use other codes.

    An ambiguous name is decided by the nearest ancestor directory that contains an unambiguous one.
    """
    matches_by_directory: dict[PurePosixPath, set[bool]] = defaultdict(set)
    ambiguous_paths = []
    banglaser_paths = set()
    for path in paths:
        if match := re.fullmatch(_RAVDESS_STYLE_NAME, _get_lowercase_stem(path)):
            emotion, intensity, sentence, take, actor = map(int, match.groups())
            has_banglaser_marker = (
                max(sentence, take) == 3
                or actor > 24
                or (emotion, intensity) == (1, 2)
                or "bangla" in path.lower()
            )
            if emotion <= len(_BANGLASER_EMOTIONS) and not has_banglaser_marker:
                ambiguous_paths.append(path)
                continue
            if emotion <= len(_BANGLASER_EMOTIONS):
                banglaser_paths.add(path)
            for directory in PurePosixPath(path).parents:
                matches_by_directory[directory].add(path in banglaser_paths)
    for path in ambiguous_paths:
        nearest_matches = next(filter(None, map(matches_by_directory.get, PurePosixPath(path).parents)), None)
        # In RAVDESS, only videos begin with 01.
        if nearest_matches == {True} or (
            nearest_matches != {False} and re.match(r"01.*\.(?!mp4)", PurePosixPath(path).name.lower())
        ):
            banglaser_paths.add(path)
    return banglaser_paths


def _strip_numbering(directory: PurePosixPath) -> str:
    return re.sub(r"^\d+[\s._-]+(?=\D)|(?<=\D)[\s._-]+\d+$", "", directory.name)


def _iter_directory_labels(paths: list[str], scan: CorpusScan) -> Iterator[tuple[str, Labels]]:
    """Yield each path with the labels that its directory names imply.

    A directory named after an emotion or an origin labels its contents. If at least half of a set of siblings
    are emotions, any name among them is an emotion. Siblings that each contain emotion directories are
    speakers.
    """
    children = defaultdict(set)
    for path in paths:
        for directory in PurePosixPath(path).parents[:-1]:
            children[directory.parent].add(directory)
    emotion_counts = {
        parent: sum(is_known_emotion(_strip_numbering(candidate)) for candidate in siblings)
        for parent, siblings in children.items()
    }
    emotion_parents = {
        parent
        for parent, siblings in children.items()
        if emotion_counts[parent]
        >= max(2, sum(not is_placeholder_label(candidate.name) for candidate in siblings) / 2)
    }
    speaker_candidates = {
        candidate
        for candidate in children
        if emotion_counts[candidate]
        and candidate.name
        and not (is_placeholder_label(candidate.name) or find_origin(candidate.name))
    }
    speaker_directories = {
        candidate
        for candidate in speaker_candidates
        if len(children[candidate.parent] & speaker_candidates) > 1
    }
    meaning = scan.get_column_override(_SPEAKER_DIRECTORY_HEADING) or "speaker"
    if speaker_directories:
        scan.columns[_SPEAKER_DIRECTORY_HEADING] = meaning
    for path in paths:
        cells = {}
        for directory in reversed(PurePosixPath(path).parents[:-1]):
            name = _strip_numbering(directory)
            if find_origin(name):
                cells["origin"] = name
            elif is_known_emotion(name) or directory.parent in emotion_parents:
                cells["emotion"] = name
            elif directory in speaker_directories and meaning != IGNORE:
                cells[meaning if meaning in vars(ClipMetadata()) else "folder"] = directory.name
        yield path, scan.parse_labels(cells, f"The folder of {path}", "folders' names")


def _iter_publisher_metadata(files: FileReaders, scan: CorpusScan) -> Iterator[tuple[str, ClipMetadata]]:
    """Yield (file stem, metadata) pairs from IEMOCAP's evaluations and ASVspoof's protocols."""
    audio_stems = set(map(_get_lowercase_stem, scan.entries))
    for path in files:
        lowercase_path = path.lower()
        if re.search(r"emoevaluation/ses\w+\.txt$", lowercase_path):
            rows: list[tuple[str, ClipMetadata] | None] = [
                (
                    turn,
                    ClipMetadata(emotion=None if emotion in ("xxx", "oth") else normalize_emotion(emotion)),
                )
                for turn, emotion in _IEMOCAP_TURN.findall(decode_text(files[path](), path).lower())
            ]
        elif re.search(
            r"(asvspoof|protocol|trial_metadata).*\.(txt|tsv|trn|ndx|trl)$", lowercase_path
        ) and not _VERIFICATION_PROTOCOL.search(lowercase_path):
            lines = decode_text(files[path](), path).splitlines()
            rows = [_parse_asvspoof_trial(line) for line in lines if line.strip()]
        else:
            continue
        if matched_rows := [row for row in rows if row and row[0] in audio_stems]:
            scan.read_paths.add(path)
            scan.ignored.add(len(rows) - len(matched_rows), "row", "without an audio file", path)
            yield from matched_rows


def _parse_asvspoof_trial(line: str) -> tuple[str, ClipMetadata] | None:
    """Return the file stem and metadata of a protocol line, or None if it is not a trial.

    In 2017 a line starts with the file and the key; in other years, with the speaker and the file.
    """
    cells = line.split()
    key = next((cell for cell in reversed(cells) if cell in _ASVSPOOF_KEYS), None)
    if key is None or len(cells) < 4:
        return None
    is_2017_format = cells[1] == key
    file, speaker = (cells[0], cells[2]) if is_2017_format else (cells[1], cells[0])
    if key != "spoof":
        return _get_lowercase_stem(file), ClipMetadata(speaker=speaker, origin="natural")
    if is_2017_format or file.startswith("PA_"):
        return _get_lowercase_stem(file), ClipMetadata(speaker=speaker, origin="replay")
    attack = next((cell for cell in cells[2:] if re.fullmatch(r"A\d\d|S\d\d?", cell)), None)
    return _get_lowercase_stem(file), ClipMetadata(speaker=speaker, origin="synthetic", generator=attack)


def _iter_cremad_actors(files: FileReaders, scan: CorpusScan) -> Iterator[tuple[str, Labels]]:
    for path in scan.list_unread_paths(files, TABLE_SUFFIXES):
        if _get_lowercase_stem(path) != "videodemographics":
            continue
        tables = read_tables(
            files[path](),
            path,
            scan.ignored,
            is_key=lambda cell: normalize_heading(cell) == "actorid",
            is_file=lambda _: False,
        )
        for table in filter(lambda table: table.headings, tables):
            scan.read_paths.add(path)
            for line_number, record in table.iter_records(scan.ignored, lambda _: False):
                cells = {}
                for heading, cell in record.items():
                    if column := find_standard_column(heading):
                        cells[column] = cell
                    else:
                        scan.ignored.add(1, "cell", "in an ignored column", f"{heading} in {path}")
                labels = normalize_labels(cells, f"Line {line_number} of {path}")
                yield f"cremad-{labels.pop('speaker', '')}", labels
