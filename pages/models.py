"""The admin's page for retraining, and for evaluating, inspecting and activating versions."""

import streamlit as st

from pages.components.access import build_app_url, require_admin
from pages.components.models.evaluation import show_evaluation
from pages.components.models.label_settings import show_label_settings, show_uncertain_clips
from pages.components.models.scorecard import show_scorecard
from pages.components.text import escape_markdown, format_count, rerun_with_notice, show_error
from ser.errors import EarmarkError
from ser.models.model_file import MAX_FILE_MB
from ser.workflows.models import versions
from ser.workflows.retraining import schedule

require_admin()
st.title("Models", anchor=False)
active_version_placeholder = st.empty()
st.write(
    "Labels and listeners' votes retrain the model. A new version takes over only if it does better on speakers "
    "that it never learnt from, and raises no more false alarms."
)

buttons = st.container(horizontal=True)
is_retrain_clicked = buttons.button("Retrain now", type="primary", icon=":material/model_training:")
try:
    if is_retrain_clicked:
        with st.spinner("Retraining", show_time=True):
            st.info(escape_markdown(schedule.retrain_in_subprocess()))
except EarmarkError as error:
    show_error(error)
# The key includes the active version, so that a double click cannot roll back twice.
active_name = versions.get_active_version().name
roll_back_help = "Return to the version in use before this one."
try:
    if buttons.button(
        "Roll back", key=f"roll-back-{active_name}", icon=":material/undo:", help=roll_back_help
    ):
        rerun_with_notice(
            f"Version {escape_markdown(versions.roll_back_version(active_name))} is now in use."
        )
except EarmarkError as error:
    show_error(error)

status = schedule.get_retraining_status()
current_schedule = status.schedule
if not is_retrain_clicked:
    latest_outcome = f" Latest: {escape_markdown(status.outcome)}" if status.outcome else ""
    st.caption(
        f"{format_count(status.new_labels, 'new or changed label')} since the last retraining.{latest_outcome}"
    )
schedule_summary = "off"
if current_schedule.enabled:
    interval = format_count(current_schedule.every_h, "hour")
    label_threshold = format_count(current_schedule.after_labels, "new label")
    schedule_summary = f"every {interval}, and after {label_threshold}"
with st.expander(f"Schedule: {schedule_summary}"), st.form("schedule", border=False):
    is_enabled = st.toggle("Retrain while the app runs", current_schedule.enabled)
    left, right = st.columns(2)
    every_h = left.number_input("Every so many hours", 1, 24 * 365, current_schedule.every_h)
    after_labels = right.number_input(
        "And after so many new labels or votes", 1, 10**6, current_schedule.after_labels
    )
    if st.form_submit_button("Save the schedule"):
        schedule.set_schedule(schedule.Schedule(is_enabled, every_h, after_labels))
        rerun_with_notice("The schedule is saved.")

show_label_settings()
show_uncertain_clips()
with st.expander("Upload a version"):
    file = st.file_uploader("A file from a Models page or from `earmark train`", max_upload_size=MAX_FILE_MB)
    if st.button("Add this version", disabled=not file) and file:
        try:
            uploaded_version = versions.upload_version(file.getvalue())
            message = f"Kept as version {uploaded_version.name}."
            if not uploaded_version.outdated:
                message += " Choose it below to put it in use."
            st.success(message)
        except EarmarkError as error:
            show_error(error)

versions_by_name = {version.name: version for version in versions.list_versions()}
active_name = next(name for name, version in versions_by_name.items() if version.active)
active_version_placeholder.markdown(f"Version in use: **{escape_markdown(active_name)}**")


def format_version(name: str) -> str:
    version = versions_by_name[name]
    parts = [name]
    if version.created_at:
        parts.append(f"{version.created_at:%Y-%m-%d %H:%M} UTC")
    if version.details.get("passed") is False:
        parts.append("refused")
    if version.outdated:
        parts.append("outdated")
    return " · ".join(parts)


show_evaluation(versions_by_name)
st.subheader("Versions", anchor=False)
version = versions_by_name[
    st.selectbox("Version", versions_by_name, format_func=format_version, label_visibility="collapsed")
]
st.write(escape_markdown(version.reason))
if version.warning and not version.active:
    st.warning(version.warning, icon=":material/history:")
with st.container(horizontal=True, vertical_alignment="center"):
    if version.active:
        st.badge("In use", icon=":material/check:", color="green")
    elif st.button("Use this version", disabled=not version.usable):
        versions.activate_version(version.name)
        rerun_with_notice("Every new analysis uses this version.")
    st.link_button("Download", build_app_url(f"admin/models/{version.name}"), icon=":material/download:")
if "heads" in version.details:
    show_scorecard(version, list(versions_by_name.values()))
    with st.expander("Data, settings and encoder"):
        st.json({key: value for key, value in version.details.items() if key != "heads"})
elif len(versions_by_name) == 1:
    st.info(
        "Import a labelled corpus in the Library, or run a study, and the first retraining will appear here."
    )
