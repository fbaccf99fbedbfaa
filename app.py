"""Earmark's web app. Start it with `earmark`, or with `streamlit run app.py`."""

import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import streamlit as st
from starlette.middleware import Middleware

from pages.components.access import get_base_path, get_server_url
from pages.components.errors import handle_script_error, install_callback_error_handler, show_callback_error
from pages.components.input_guards import install_input_guards
from pages.components.navigation import set_page_layout, show_menu
from pages.components.output_delay import install_output_delay
from pages.components.page_state import IS_PAGE_ENTRY
from pages.components.responses import retain_responses_across_reruns
from pages.components.scripts import create_module_route
from pages.components.sessions import protect_sessions
from pages.components.snapshot import invalidate_snapshot
from pages.components.style import apply_style
from pages.components.text import show_error, show_notice
from pages.components.upgrade import show_upgrade_status
from ser.encoders.background_download import abandon_downloads
from ser.errors import EarmarkError, EncoderError, OutOfMemoryError
from ser.runtime.blas import limit_blas_threads
from ser.runtime.memory import translate_memory_errors
from ser.runtime.periodic import run_periodically
from ser.web.announcement import announce_server
from ser.web.cookies import BrowserCookieMiddleware
from ser.web.errors import EXCEPTION_HANDLERS
from ser.web.media import MediaAccessMiddleware
from ser.web.routes import build_routes
from ser.web.uploads import UploadLimitMiddleware
from ser.workflows.analysis.analyze import preload_models
from ser.workflows.erasure.withdrawals import sync_safety_copies
from ser.workflows.models.loading import download_encoders
from ser.workflows.retraining.schedule import run_retraining_scheduler
from ser.workflows.sharing.shared_results import erase_expired_results

_ERASURE_INTERVAL_S = 60


def run_current_page() -> None:
    apply_style()
    install_input_guards()
    show_notice()
    show_callback_error()
    try:
        page = show_menu()
        set_page_layout(page)
        st.session_state[IS_PAGE_ENTRY] = st.session_state.get("last-page") != page.url_path
        if st.session_state[IS_PAGE_ENTRY]:
            st.session_state["last-page"] = page.url_path
            invalidate_snapshot()
        show_upgrade_status()
        with translate_memory_errors():
            page.run()
    except EarmarkError as error:
        show_error(error)


def warm_up_encoder() -> None:
    # A page reports a missing encoder or insufficient memory when it runs.
    with suppress(EncoderError, OutOfMemoryError):
        download_encoders()
        preload_models()


@asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[None]:
    announce_server(st.get_option("server.address"), get_server_url())
    # Exclude the imported libraries from garbage collection. A later call could make a user session uncollectable.
    gc.freeze()
    threading.Thread(target=warm_up_encoder, daemon=True).start()
    with (
        limit_blas_threads(),
        run_retraining_scheduler(),
        run_periodically(sync_safety_copies, _ERASURE_INTERVAL_S),
        run_periodically(erase_expired_results, _ERASURE_INTERVAL_S),
    ):
        async with protect_sessions():
            try:
                yield
            finally:
                abandon_downloads()


install_callback_error_handler()
install_output_delay()
retain_responses_across_reruns()
app = st.App(
    run_current_page,
    lifespan=lifespan,
    routes=[*build_routes(get_base_path()), create_module_route(get_base_path())],
    middleware=[
        Middleware(BrowserCookieMiddleware, get_base_path()),
        Middleware(UploadLimitMiddleware),
        Middleware(MediaAccessMiddleware, get_base_path()),
    ],
    on_script_error=handle_script_error,
    exception_handlers=EXCEPTION_HANDLERS,
)
