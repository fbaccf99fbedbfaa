import pytest
from streamlit.testing.v1 import AppTest

from ser.crowd.questions import StudyError

MESSAGE = "This clip has been deleted"


def run_page(widget, container, error_type):
    """Run the app's entry point and error hook around a page whose widget or body raises `error_type`."""
    from unittest.mock import Mock, patch

    import streamlit as st
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    import app

    def raise_error():
        raise error_type("This clip has been deleted")

    def draw_widgets():
        if widget == "body":
            raise_error()
        st.button("Button", key="button", on_click=raise_error)
        st.checkbox("Checkbox", key="checkbox", on_change=raise_error)
        with st.form("form"):
            st.form_submit_button("Submit", key="submit", on_click=raise_error)

    def draw_page():
        st.text_input("Draft", key="draft")
        {
            "page": draw_widgets,
            "fragment": st.fragment(draw_widgets),
            "dialog": st.dialog("Dialog")(draw_widgets),
        }[container]()

    # AppTest has no parameter for the hook.
    get_script_run_ctx().on_script_error = app.app._on_script_error
    page = Mock(url_path="page", run=draw_page)
    with patch.multiple(app, show_menu=lambda: page, install_input_guards=Mock(), show_upgrade_status=Mock()):
        app.run_current_page()


def start_app(widget, container, error_type=StudyError):
    return AppTest.from_function(run_page, args=(widget, container, error_type), default_timeout=60).run()


@pytest.mark.parametrize("container", ["page", "fragment", "dialog"])
@pytest.mark.parametrize("widget", ["button", "checkbox", "submit"])
def test_domain_error_in_callback_is_a_message_and_keeps_the_page(widget, container):
    app = start_app(widget, container)
    app.text_input("draft").set_value("unsaved text")
    (app.checkbox(widget).check() if widget == "checkbox" else app.button(widget).click()).run()
    assert not app.exception
    assert [toast.value for toast in app.toast] == [MESSAGE]
    assert app.text_input("draft").value == "unsaved text"
    assert not app.run().toast


@pytest.mark.parametrize("container", ["page", "fragment", "dialog"])
def test_domain_error_in_body_is_a_message(container):
    app = start_app("body", container)
    assert not app.exception
    assert [error.value for error in app.error] == [MESSAGE]


def test_other_errors_in_callbacks_are_not_hidden():
    app = start_app("button", "page", ZeroDivisionError)
    assert app.button("button").click().run().exception
