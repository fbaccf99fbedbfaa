"""A minimal Streamlit page that responds to a click, used as the peer."""

import streamlit as st

st.session_state["clicks"] = st.session_state.get("clicks", 0) + st.button("Next")
st.text(f"Click {st.session_state['clicks']}")
