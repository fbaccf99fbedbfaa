"""The admin's page for searching saved cases, and for opening one by its link."""

import streamlit as st

from pages.components.access import require_admin
from pages.components.cases.case_view import show_case
from pages.components.cases.search_form import show_search
from pages.components.scroll import scroll_to_top_on_change
from ser.workflows.cases.storage import count_cases

require_admin()
scroll_to_top_on_change("case", st.query_params.get("case"))
if "case" in st.query_params:
    show_case(st.query_params["case"])
else:
    st.title("Cases", anchor=False)
    if case_count := count_cases():
        show_search(case_count)
    else:
        st.info(
            "There are no cases yet. Analyze a call or a batch and choose “Save as a case”, "
            "or run `earmark cases add PATH`.",
            icon=":material/folder_open:",
        )
        st.page_link("pages/analyze.py", label="Analyze a call", icon=":material/graphic_eq:")
