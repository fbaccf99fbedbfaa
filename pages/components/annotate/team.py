"""The admin's views of a project: its annotators, their agreement and their unresolved disagreements."""

import math

import streamlit as st

from pages.components.access import build_clip_url, build_public_url, make_admin_callback, warn_if_local
from pages.components.confirm import confirm_action
from pages.components.text import escape_markdown, format_count, rerun_with_notice
from ser.workflows.annotation import projects
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import Study
from ser.workflows.studies import items
from ser.workflows.studies.export import escape_table_formulas

_NumberColumn = st.column_config.NumberColumn


def show_annotators(study: Study) -> None:
    with st.form(f"invite-{study.id}", clear_on_submit=True, border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Annotator's name", max_chars=60)
            is_submitted = st.form_submit_button("Invite", type="primary")
        if is_submitted and name.strip().casefold() == projects.ADMIN.casefold():
            st.error("That name is yours. Choose another.")
        elif is_submitted and name.strip():
            projects.invite_annotator(study, name)
    for annotator in projects.list_annotators(study):
        if annotator.name == projects.ADMIN:
            continue
        with st.container(border=True):
            st.write(
                f"**{escape_markdown(annotator.name)}** gets this link. It opens this project, and nothing else."
            )
            link = build_public_url(f"annotators/{annotator.key}")
            st.code(link, language=None, wrap_lines=True)
            warn_if_local(link)
            warning = (
                f"{escape_markdown(annotator.name)}'s link stops working, "
                f"and a new one is made. Their labels stay."
            )
            if confirm_action("Withdraw this link", warning, "Withdraw it", key=annotator.key):
                projects.revoke_link(annotator.key)
                rerun_with_notice("The link is withdrawn.")

    study_results = load_study_results(study)
    st.subheader("Progress", anchor=False)
    st.dataframe(
        escape_table_formulas(projects.summarize_progress(study_results).reset_index(names="name")),
        hide_index=True,
        placeholder="",
        column_config={
            "name": "Annotator",
            "labelled": st.column_config.ProgressColumn(
                "Labelled", format="%d", max_value=max(len(study_results.items), 1)
            ),
            "assisted": _NumberColumn("With suggestions"),
            "agreement": _NumberColumn(
                "Agreement", format="percent", help="The share of others' answers that match."
            ),
        },
    )
    for aggregation in study_results.aggregations.values():
        alpha, lower, upper = aggregation.alpha
        if not math.isnan(alpha):
            interval = "" if math.isnan(lower) else f" (95 % interval {lower:.2f} to {upper:.2f})"
            st.write(
                f"{escape_markdown(aggregation.question.title)}: Krippendorff's alpha is **{alpha:.2f}**{interval}."
            )


def show_disagreements(study: Study) -> None:
    study_results = load_study_results(study)
    disagreements = projects.list_disagreements(study_results)
    if not disagreements:
        st.info("No disagreements wait. They appear here once two annotators answer a span differently.")
    else:
        st.write(f"**{format_count(len(disagreements), 'disagreement')}** to settle.")
        page_number = 1
        if len(disagreements) > 1:
            page_number = st.pagination(len(disagreements), key=f"disagreement-{len(disagreements)}")
        item_id, key, answers = disagreements[page_number - 1]
        item = study_results.items.loc[item_id]
        question = study_results.aggregations[key].question
        with st.container(border=True):
            st.markdown(f"**{escape_markdown(item['clip'])}**")
            st.audio(build_clip_url(item.clip_id), alt="The span")
            st.write(
                " · ".join(
                    f"{escape_markdown(name)}: **{escape_markdown(question.options[answer])}**"
                    for name, answer in answers.items()
                )
            )
            ruling = st.pills(
                escape_markdown(question.text),
                list(question.options),
                format_func=lambda option: escape_markdown(question.options[option]),
                key=f"ruling-{item_id}-{key}",
                wrap=True,
            )
            save_ruling = make_admin_callback(_save_ruling, item_id, key, ruling)
            st.button(
                "Settle",
                type="primary",
                disabled=not ruling,
                key=f"settle-{item_id}-{key}",
                on_click=save_ruling,
            )
    if last_ruling := st.session_state.get("last-ruling"):
        st.button(
            "Undo the last ruling",
            icon=":material/undo:",
            on_click=make_admin_callback(_save_ruling, *last_ruling, None),
        )


def _save_ruling(item_id: int, question: str, ruling: str | None) -> None:
    items.set_ruling(item_id, question, ruling)
    st.session_state["last-ruling"] = ruling and (item_id, question)
