"""A Markdown table of feature statistics."""

from collections.abc import Iterable, Mapping

import streamlit as st

from ser.features.statistics import Statistics
from ser.features.summary import MEASURES


def show_statistics_table(columns: Mapping[str, Statistics], names: Iterable[str] = MEASURES) -> None:
    """Show one row per measure in `names`. The keys of `columns` are Markdown column titles."""
    rows = [["Measure", *columns], [":--", *["--:"] * len(columns)]]
    for name in names:
        rows.append(
            [
                MEASURES[name].heading,
                *(MEASURES[name].format_number(statistics[name]) for statistics in columns.values()),
            ]
        )
    st.markdown("\n".join(f"|{'|'.join(row)}|" for row in rows))
