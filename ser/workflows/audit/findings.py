"""Runs every check of an audit on a corpus's measurements."""

from collections.abc import Iterator, Sequence

from ser.audio.speech_windows import MIN_SPEECH_S
from ser.models.bundle import ModelBundle
from ser.workflows.audit.labels import find_label_errors, get_embedding_group
from ser.workflows.audit.measurements import MeasuredCorpus
from ser.workflows.audit.results import Audit, Finding
from ser.workflows.audit.speakers import iter_speaker_findings


def list_required_groups(columns: Sequence[str]) -> set[str]:
    """Return the layout's groups whose encoders must run for an audit of the label `columns`."""
    return {"speech", "speaker", *map(get_embedding_group, columns)}


def audit_measured_corpus(corpus: MeasuredCorpus, columns: Sequence[str], bundle: ModelBundle) -> Audit:
    """Return the findings in `corpus`, with the labels in `columns` checked."""
    findings, notes = find_label_errors(corpus, columns, bundle)
    findings += _iter_duplicate_findings(corpus, columns)
    findings += iter_speaker_findings(corpus, bundle.heads.speaker)
    findings += _iter_no_speech_findings(corpus)
    if not columns:
        notes.append("No labels are checked: no column has two different categories.")
    if multiple_voice_count := sum(missing.speech_s is None for missing in corpus.missing_speech.values()):
        notes.append(
            f"Clips with voices on several channels, checked only for duplicates: {multiple_voice_count:,}."
        )
    findings.sort(key=lambda finding: -finding.score)
    clip_count = len(corpus.encoded_indices) + len(corpus.missing_speech)
    return Audit(corpus.name, clip_count, tuple(findings), tuple(corpus.skipped), tuple(notes))


def _iter_duplicate_findings(corpus: MeasuredCorpus, columns: Sequence[str]) -> Iterator[Finding]:
    for group in corpus.duplicates:
        clips = [corpus.clips[index] for index in group.indices]
        description = f"These {len(clips):,} clips are copies of one recording."
        for column in dict.fromkeys(("speaker", *columns)):
            values = dict.fromkeys(clip.labels[column] for clip in clips if column in clip.labels)
            if len(values) > 1:
                description += f" Their {column} differs: {', '.join(values)}."
        yield Finding.from_clips("duplicate", clips, group.similarity, description)


def _iter_no_speech_findings(corpus: MeasuredCorpus) -> Iterator[Finding]:
    for index, missing in corpus.missing_speech.items():
        if missing.speech_s is not None:
            description = "It has too little speech to analyze." if missing.speech_s else "It has no speech."
            score = 1 - missing.speech_s / MIN_SPEECH_S
            yield Finding.from_clips("no_speech", [corpus.clips[index]], score, description)
