"""The page that ends this browser's admin session, or all admin sessions."""

import streamlit as st

from pages.components.access import is_admin, make_admin_callback
from ser.web.cookies import ADMIN_COOKIE
from ser.workflows.access.credentials import sign_out, sign_out_everywhere

st.title("Sign out", anchor=False)
if is_admin():
    st.write("To sign in again you will need a link from the server: run `earmark sign-in` there.")
    st.button("Sign out", type="primary", on_click=sign_out, args=[st.context.cookies[ADMIN_COOKIE]])
    st.write("If a device is lost or someone has seen a sign-in link, end every session and void every link.")
    st.button("Sign out everywhere", on_click=make_admin_callback(sign_out_everywhere))
else:
    st.success("You are signed out.")
