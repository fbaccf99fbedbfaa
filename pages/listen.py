"""The target of a study's link. Without a study, it plays the clips that the admin has opened to everyone."""

from functools import partial

import streamlit as st

from pages.components.access import build_public_url, get_browser_id, is_admin, require_admin
from pages.components.confirm import confirm_action
from pages.components.queue import enter_job_queue
from pages.components.quiz import show_quiz
from pages.components.studies.preview import show_preview
from pages.components.studies.prompt_recording import show_profile_form, show_prompt_recorder
from pages.components.studies.stages import format_study_text, show_consent_form, show_exit, show_stage
from pages.components.studies.worker_id_form import show_worker_id_form
from pages.components.text import escape_markdown
from ser.crowd import platforms
from ser.errors import EarmarkError
from ser.workflows.erasure.former_listeners import BARRED_OUTCOMES
from ser.workflows.labels.study import OPEN_SLUG, find_study
from ser.workflows.studies import completion, listeners, speakers

# PostgreSQL rejects a NUL character in a query parameter.
query = {name: value.replace("\0", "") for name, value in st.query_params.items()}
slug = query.get("study", OPEN_SLUG)
study = find_study(slug)
if "preview" in query:
    require_admin()

if study is None or (study.state == "draft" and "preview" not in query):
    st.title("Listen", anchor=False)
    if slug != OPEN_SLUG:
        st.info("This study is not open. Check your link, or ask whoever sent it.")
    else:
        show_quiz()
        if is_admin():
            st.caption("To collect labels here instead, open some clips on the Review page.")
    st.stop()

design = study.design
get_text = partial(format_study_text, design)
st.header("Listen" if slug == OPEN_SLUG else escape_markdown(design.title), anchor=False)


def show_study_error(error: EarmarkError) -> None:
    st.error(
        escape_markdown(design.get_wording_overrides().get(str(error), str(error))), icon=":material/error:"
    )


if "preview" in query:
    show_preview(study)
    st.stop()

browser_id = get_browser_id()
if not browser_id:
    st.info(get_text("needs_cookie"))
    st.link_button(get_text("open"), build_public_url("listen", **query), type="primary")
    st.stop()

worker = platforms.parse_worker(query)
try:
    if "key" in query:
        st.query_params.from_dict(
            {"study": slug, "who": listeners.move_to_browser(study, query["key"], browser_id)}
        )
        st.rerun()
    listener = listeners.find_listener(study, browser_id, worker, query.get("who"))
except listeners.RepeatSubmissionError:
    show_exit(design, "turned_away", worker, text_key="repeat_submission")
    st.stop()
except EarmarkError as error:
    show_study_error(error)
    st.stop()

is_admitted = listener is not None and listeners.is_admitted(study, listener)
withdrawn_outcome = None if is_admitted else listeners.find_withdrawn_outcome(study, browser_id, worker)
exit_reason_key = f"gone-{slug}"
exit_reason = st.session_state.get(exit_reason_key)
if exit_reason and not is_admitted:
    show_exit(design, withdrawn_outcome or "left", worker, text_key=exit_reason)
    st.stop()
if listener is None and worker is None and design.platform:
    show_worker_id_form(design)
    st.stop()
if listener is None or not is_admitted:
    needs_listeners = study.state == "open" and listeners.needs_listeners(study, immediately=bool(worker))
    if not needs_listeners and slug == OPEN_SLUG:
        show_quiz()
    elif withdrawn_outcome in BARRED_OUTCOMES:
        show_exit(design, withdrawn_outcome, worker)
    elif withdrawn_outcome and not needs_listeners:
        show_exit(design, withdrawn_outcome, worker, text_key="withdrawn")
    elif not needs_listeners:
        if listener is None and worker:
            listener = listeners.record_denied_admission(study, browser_id, worker)
        show_exit(
            design, "turned_away", listener or worker, text_key=None if study.state == "open" else study.state
        )
    elif (agreed := show_consent_form(study)) is not None:
        if agreed:
            listeners.join_study(slug, browser_id, worker)
            st.query_params.pop("who", None)
        else:
            st.session_state[exit_reason_key] = "left"
        st.rerun()
    st.stop()

finish_stage = partial(completion.finish_stage, listener.pseudonym, browser_id, listener.stage)
has_ended = listener.stage in platforms.OUTCOMES or listener.excluded
try:
    if worker and worker.submission_id and worker.submission_id != listener.submission_id:
        listeners.update_submission(listener.pseudonym, browser_id, worker.submission_id)
    if has_ended:
        exit_text = "closed" if (listener.outcome, study.state) == ("turned_away", "closed") else None
        show_exit(design, listener.outcome, None if slug == OPEN_SLUG else listener, text_key=exit_text)
    elif study.state == "closed" and listener.stage != "clips":
        finish_stage()
        st.rerun()
    elif listener.stage in listeners.STAGE_ROLES:
        show_stage(
            study,
            listener.stage,
            finish_stage,
            pseudonym=listener.pseudonym,
            attempt=listener.headphone_failures,
        )
    elif study.state != "open":
        st.info(get_text("not_recording"))
    elif listener.stage == "profile":
        if profile := show_profile_form(design):
            speakers.set_profile(listener.pseudonym, browser_id, profile)
            st.rerun()
    else:
        prompt = speakers.find_next_prompt(listener.pseudonym, browser_id)
        if prompt is not None and (audio := show_prompt_recorder(design, prompt)):
            with enter_job_queue(get_text("keeping")):
                speakers.save_recording(listener.pseudonym, browser_id, prompt, audio)
            st.rerun()
except EarmarkError as error:
    show_study_error(error)

st.space()
with st.expander(get_text("more")):
    st.write(get_text("private_link"))
    st.code(build_public_url("listen", study=slug, key=listener.key), language=None, wrap_lines=True)
    with st.container(horizontal=True):
        can_stop = not has_ended and slug != OPEN_SLUG
        if can_stop and confirm_action(
            get_text("stop"),
            get_text("stop_warning"),
            get_text("stop_confirm"),
            key=f"stop-{listener.pseudonym}",
        ):
            completion.leave_study(listener.pseudonym, browser_id)
            st.rerun()
        if confirm_action(
            get_text("withdraw"),
            get_text("withdraw_warning"),
            get_text("withdraw_confirm"),
            key=listener.pseudonym,
        ):
            st.session_state[exit_reason_key] = "withdrawn"
            listeners.withdraw_from_study(listener.pseudonym, browser_id)
            st.rerun()
