"""Studies in which people record prompted sentences."""

from dataclasses import asdict, dataclass

from db import clips, listeners
from db.tables import Contribution
from ser.crowd.design import Design
from ser.crowd.questions import StudyError
from ser.crowd.texts import AGE_GROUPS, MINOR_AGE_GROUPS, SEXES, TEXTS
from ser.models.emotion_head import EMOTIONS
from ser.workflows.labels.study import Study, list_studies
from ser.workflows.library.clips import ClipMetadata, store_clip
from ser.workflows.library.contributions import check_capacity, prepare_contribution
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies.listeners import authenticate_listener, set_stage
from ser.workflows.studies.manage import add_clips, create_study


@dataclass(frozen=True)
class Profile:
    """A speaker's self-reported details. The field names are stored as JSON keys."""

    age_group: str
    sex: str
    language: str
    guardian_consents: bool = False


def set_profile(pseudonym: str, browser: str, profile: Profile) -> None:
    if profile.age_group not in AGE_GROUPS or profile.sex not in SEXES or not profile.language.strip():
        raise StudyError(TEXTS["incomplete"])
    if profile.age_group in MINOR_AGE_GROUPS and not profile.guardian_consents:
        raise StudyError(TEXTS["no_guardian"])
    with write_transaction() as session:
        row, _ = authenticate_listener(session, pseudonym, browser)
        if row.stage == "profile":
            row.profile = asdict(profile) | {"language": profile.language.strip().lower()}
            set_stage(row, "record")


def find_next_prompt(pseudonym: str, browser: str) -> int | None:
    """Return the index of the first prompt that the speaker has not recorded, or None."""
    with read_transaction() as session:
        row, study = authenticate_listener(session, pseudonym, browser)
        return min(_find_unrecorded_prompts(study, row.profile), default=None)


def save_recording(pseudonym: str, browser: str, prompt_index: int, data: bytes) -> None:
    """Store a speaker's recording, which is private until an admin approves it. Each prompt is saved once."""
    audio = prepare_contribution(data)
    with write_transaction() as session:
        row, study = authenticate_listener(session, pseudonym, browser)
        if row.stage != "record" or prompt_index not in _find_unrecorded_prompts(study, row.profile):
            return
        if study.state != "open":
            raise StudyError(TEXTS["not_recording"])
        check_capacity(session, audio, study.design.title)
        prompt = study.design.prompts[prompt_index]
        metadata = ClipMetadata(
            speaker=row.pseudonym,
            sex=row.profile["sex"] or None,
            age=row.profile["age_group"],
            language=row.profile["language"],
            emotion=prompt.emotion,
            origin="natural",
            disguise=prompt.disguise or "none",
        )
        clip = store_clip(
            session,
            audio,
            f"{row.pseudonym}-{prompt_index + 1}.wav",
            study.design.title,
            metadata,
            contributed=True,
        )
        clip.extra = {"sentence": prompt.sentence} | clip.extra
        session.add(Contribution(clip_id=clip.id, listener_id=row.id, prompt=prompt_index))
        # This is stored separately from the clips, so that deleting a bad recording does not repeat its prompt.
        row.profile = row.profile | {"recorded": [*row.profile.get("recorded", []), prompt_index]}
        set_stage(row, "record" if _find_unrecorded_prompts(study, row.profile) else "finished")


def get_recording_approvals(study: Study) -> dict[int, bool]:
    """Return whether each clip that the study's speakers recorded is approved, by clip id."""
    with read_transaction() as session:
        clip_ids = [
            contribution.clip_id
            for speaker in listeners.list_by_study(session, study.id)
            for contribution in clips.list_listener_contributions(session, speaker.id)
        ]
        return {clip.id: clip.approved for clip in clips.iter_clips(session, clip_ids)}


def approve_recordings(study: Study) -> None:
    clip_ids = list(get_recording_approvals(study))
    with write_transaction() as session:
        for clip in clips.iter_clips(session, clip_ids):
            clip.approved = True


def create_validation_study(study: Study, slug: str) -> Study:
    """Create a draft listening study of the approved recordings, or add the new ones to the existing study."""
    existing = next(
        (candidate for candidate in list_studies() if candidate.design.validates == study.id), None
    )
    if existing:
        add_clips(existing.slug, list(get_recording_approvals(study)))
        return existing
    prompts = study.design.prompts
    emotions = tuple(dict.fromkeys(prompt.emotion for prompt in prompts if prompt.emotion))
    is_prompted = {"emotion": emotions, "disguise": any(prompt.disguise for prompt in prompts)}
    design = Design(
        f"{study.design.title}: validation",
        questions=tuple(question for question, prompted in is_prompted.items() if prompted) or ("emotion",),
        emotions=emotions if len(emotions) > 1 else tuple(dict.fromkeys([*EMOTIONS, *emotions])),
        validates=study.id,
    )
    return create_study(design, list(get_recording_approvals(study)), slug=slug)


def _find_unrecorded_prompts(study: Study, profile: dict[str, list[int]]) -> set[int]:
    return set(range(len(study.design.prompts))) - set(profile.get("recorded", []))
