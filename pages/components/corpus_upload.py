"""Widgets that upload a corpus as a directory or zip, preview how it is parsed, and import it."""

from typing import NamedTuple

import streamlit as st

from pages.components.audio_sources import get_or_compute_in_session
from pages.components.text import escape_markdown, format_count
from ser.analysis.diarization import MAX_SPEAKERS
from ser.corpora.corpus_scan import IGNORE, KEEP, MEANINGS, TURNS, CorpusScan, LabelMapping
from ser.corpora.downloads import download_corpus
from ser.corpora.sources import FileReaders, index_uploaded_files, open_corpus_files
from ser.corpora.vocabulary import is_placeholder_label
from ser.models.emotion_head import EMOTIONS
from ser.workflows.library.import_preview import FileChecks, preview_corpus
from ser.workflows.library.import_result import ImportResult
from ser.workflows.library.importing import add_corpus
from ser.workflows.library.reimporting import SPLIT_THRESHOLD_S
from ser.workflows.library.splitting import SplitOptions

_COLUMN_ROLE_LABELS = {
    KEEP: "keep as it is",
    IGNORE: "ignore",
    TURNS: "one speaker's words (a tier)",
}
_NO_EMOTION = "no emotion"
_MAX_MAPPING_WIDGETS = 30
_MAX_PREVIEW_PROBLEMS = 5


class CorpusUpload(NamedTuple):
    files: FileReaders
    matching: LabelMapping
    split: bool
    speakers: int | None = None


def select_speaker_count(key: str) -> int | None:
    """Draw a field for the number of speakers in a recording, and return None if it is left to be estimated."""
    return st.selectbox(
        "Number of speakers", range(1, MAX_SPEAKERS + 1), None, key=key, placeholder="Find out", width=190
    )


def select_corpus_upload(key: str, name: str, *, split: bool = True) -> CorpusUpload | None:
    """Draw the uploader and a preview of the import into corpus `name`. Return None until the files are importable."""
    is_directory = st.toggle("Choose a whole folder", key=f"{key}-folder")
    uploads = st.file_uploader(
        "A folder of recordings"
        if is_directory
        else "A zip, or audio files with any tables and annotation files",
        accept_multiple_files="directory" if is_directory else True,
        key=f"{key}-{is_directory}",
        help="Labels come from a table with a column of files (CSV, Excel, JSON or Parquet), from a folder for each "
        "label, or from a TextGrid, ELAN, Audacity or RTTM file of the recording's name. EmoDB, RAVDESS, CREMA-D "
        "and other corpora are read as published.",
    )
    if not uploads:
        return None
    file_ids = tuple(upload.file_id for upload in uploads)
    files = get_or_compute_in_session(
        "import-files",
        file_ids,
        lambda: index_uploaded_files((upload.name, upload.getvalue()) for upload in uploads),
    )
    checks: FileChecks = get_or_compute_in_session("import-checks", file_ids, dict)

    preview_container = st.container(border=True)
    mapping_container = st.container()
    split_label = f"Cut recordings of {SPLIT_THRESHOLD_S} seconds or more at pauses and changes of speaker"
    split = st.checkbox(
        split_label, split, key=f"{key}-split", help="One that comes with spans is always cut at those."
    )
    speakers = select_speaker_count(f"{key}-speakers") if split else None
    options = SplitOptions(split, speakers)

    def load_preview(state_key: str, matching: LabelMapping) -> ImportResult:
        return get_or_compute_in_session(
            state_key,
            (file_ids, name, matching, options),
            lambda: preview_corpus(files, name.strip(), matching, checks=checks, options=options),
        )

    matching = LabelMapping()
    preview = load_preview("import-as-it-is", matching)
    if preview.parsed_corpus.columns or preview.parsed_corpus.words:
        with mapping_container.expander(
            "Match columns and words", expanded=bool(preview.parsed_corpus.describe_ambiguous_words())
        ):
            # The set of label words depends on which column holds the emotions.
            if columns := _select_column_roles(preview.parsed_corpus, f"{key}-{hash(file_ids)}"):
                matching = LabelMapping(columns)
                preview = load_preview("import-by-columns", matching)
            if words := _select_word_emotions(preview.parsed_corpus, f"{key}-{hash(file_ids)}"):
                matching = LabelMapping(columns, words)
                preview = load_preview("import-by-words", matching)
    with preview_container:
        st.markdown("**Nothing is stored yet. This is how it would be read.**")
        _show_import_details(preview)
        if preview.duplicate_count:
            st.write(f"{format_count(preview.duplicate_count, 'file')} in the store already.")
        problems = preview.failures + preview.notes
        for problem in problems[:_MAX_PREVIEW_PROBLEMS]:
            st.warning(escape_markdown(problem))
        if other_problems := problems[_MAX_PREVIEW_PROBLEMS:]:
            with st.expander(format_count(len(other_problems), "more problem")):
                st.text("\n".join(other_problems))
        if preview.parsed_corpus.rejection_reason:
            st.error(escape_markdown(preview.parsed_corpus.rejection_reason), icon=":material/error:")
    return None if preview.parsed_corpus.rejection_reason else CorpusUpload(files, matching, split, speakers)


def _select_column_roles(parsed_corpus: CorpusScan, key: str) -> dict[str, str]:
    """Draw a selectbox for each column, and return the roles that the admin has changed, by heading."""
    with st.container(horizontal=True):
        selected_roles = {
            heading: st.selectbox(
                f"Column “{escape_markdown(heading)}”",
                MEANINGS,
                MEANINGS.index(role),
                lambda role: _COLUMN_ROLE_LABELS.get(role, role),
                key=f"{key}-column-{heading}",
                width=190,
            )
            for heading, role in list(parsed_corpus.columns.items())[:_MAX_MAPPING_WIDGETS]
        }
    return {
        heading: role for heading, role in selected_roles.items() if role != parsed_corpus.columns[heading]
    }


def _select_word_emotions(parsed_corpus: CorpusScan, key: str) -> dict[str, str]:
    """Draw a selectbox for each label word, and return the emotions that the admin has changed, by word."""
    overrides = {}
    with st.container(horizontal=True):
        for word, emotion in list(parsed_corpus.words.items())[:_MAX_MAPPING_WIDGETS]:
            options = list(dict.fromkeys([emotion or _NO_EMOTION, _NO_EMOTION, *EMOTIONS, word]))
            label = f"Word “{escape_markdown(word)}”"
            is_unmapped = not (emotion or is_placeholder_label(word))
            selected_emotion = st.selectbox(
                label,
                options,
                None if is_unmapped else 0,
                key=f"{key}-word-{word}",
                placeholder="Choose",
                accept_new_options=True,
                width=190,
            )
            if selected_emotion and (is_unmapped or selected_emotion != options[0]):
                overrides[word] = "" if selected_emotion == _NO_EMOTION else selected_emotion
    return overrides


def import_upload(upload: CorpusUpload, name: str) -> ImportResult:
    progress_bar = st.progress(0.0, "Reading the files")
    try:
        return add_corpus(
            upload.files,
            name,
            matching=upload.matching,
            split=upload.split,
            speakers=upload.speakers,
            progress=lambda progress: progress_bar.progress(
                float(progress), f"Importing file {progress.completed:,} of {progress.total:,}"
            ),
        )
    finally:
        progress_bar.empty()


def import_download(name: str) -> ImportResult:
    with st.spinner("Downloading", show_time=True):
        archive = download_corpus(name)
    with open_corpus_files(archive) as files:
        return import_upload(CorpusUpload(files, LabelMapping(), split=False), name)


def _show_import_details(result: ImportResult) -> None:
    st.markdown(
        "\n".join(
            f"- **{topic}:** {escape_markdown(text)}" for topic, text in result.describe_import().items()
        )
    )


def show_import_result(result: ImportResult) -> None:
    show_message = st.warning if result.failures else st.success
    show_message(escape_markdown(result.format_summary()))
    with st.expander("What was read"):
        _show_import_details(result)
    if problems := result.failures + result.warnings:
        with st.expander(format_count(len(problems), "problem"), expanded=0 < len(result.failures) < 5):
            st.text("\n".join(problems))
