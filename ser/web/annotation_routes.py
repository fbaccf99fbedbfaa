"""Routes for the Annotate page's editor, which calls them directly so that an edit needs no Streamlit rerun."""

from pydantic import ValidationError
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from ser.audio.spans import Span
from ser.crowd.questions import StudyError
from ser.runtime.job_queue import get_shared_queue
from ser.web.access_links import build_invalid_link_page, verify_with_rate_limit
from ser.web.audio import build_existence_response, build_wav_response
from ser.web.cookies import ADMIN_COOKIE, ANNOTATOR_COOKIE, YEAR_S, read_cookie_tokens, set_cookie
from ser.workflows.access.credentials import is_admin
from ser.workflows.annotation import documents, edits, projects, transcripts
from ser.workflows.annotation.projects import Annotator
from ser.workflows.studies.listeners import WrongBrowserError

_NO_STORE_HEADERS = {"Cache-Control": "private, no-store"}


class SignedOutError(WrongBrowserError):
    """Produces a 403 response with a JSON body, which the editor uses to distinguish it from a proxy's 403."""

    def __str__(self) -> str:
        return "You are no longer signed in to this project. Open your link again, or ask for a new one."


def join_project(request: Request) -> Response:
    key = request.path_params["key"]
    valid_keys = [key] if key.isalnum() else []
    annotators = verify_with_rate_limit(
        request, "annotator's link", lambda: projects.find_annotators_by_keys(valid_keys)
    )
    if not annotators:
        return build_invalid_link_page(
            request, "This link is incomplete or was withdrawn. Ask for a new one."
        )
    response = RedirectResponse(f"{request.state.base}/annotate?project={annotators[0].study.id}", 303)
    keys = dict.fromkeys([key, *read_cookie_tokens(request.cookies, ANNOTATOR_COOKIE)])
    set_cookie(response, request, ANNOTATOR_COOKIE, ".".join(keys), YEAR_S)
    return response


def _authenticate_annotator(request: Request) -> Annotator:
    annotator = projects.find_annotator(request.path_params["annotator"])
    if annotator and (
        annotator.key in read_cookie_tokens(request.cookies, ANNOTATOR_COOKIE)
        or (annotator.name == projects.ADMIN and is_admin(request.cookies.get(ADMIN_COOKIE)))
    ):
        return annotator
    raise SignedOutError


def list_documents(request: Request) -> Response:
    summaries = documents.list_documents(
        _authenticate_annotator(request), request.path_params.get("document")
    )
    return JSONResponse(summaries, headers=_NO_STORE_HEADERS)


def check_document_exists(request: Request) -> Response:
    exists = documents.has_document(_authenticate_annotator(request), request.path_params["document"])
    return build_existence_response(exists=exists)


def serve_suggestions(request: Request) -> Response:
    annotator = _authenticate_annotator(request)
    with get_shared_queue().acquire_slot():
        return JSONResponse(documents.suggest_emotions(annotator), headers=_NO_STORE_HEADERS)


def _parse_span_path(request: Request) -> tuple[str, int, Span]:
    """Return the document key, the channel and the span."""
    path_params = request.path_params
    span = Span(path_params["start_ms"] / 1000, path_params["end_ms"] / 1000)
    return path_params["document"], path_params["channel"], span


def serve_span_audio(request: Request) -> Response:
    return build_wav_response(
        request, documents.read_span_wav(_authenticate_annotator(request), *_parse_span_path(request))
    )


def serve_transcript_proposal(request: Request) -> Response:
    text = transcripts.propose_transcript(_authenticate_annotator(request), *_parse_span_path(request))
    return JSONResponse({"text": text}, headers=_NO_STORE_HEADERS)


def serve_document_image(request: Request) -> Response:
    path_params = request.path_params
    image = documents.read_document_image(
        _authenticate_annotator(request),
        path_params["document"],
        path_params["channel"],
        path_params.get("block"),
    )
    return Response(image, headers=_NO_STORE_HEADERS, media_type="image/png")


async def submit_edit(request: Request) -> Response:
    annotator = await run_in_threadpool(_authenticate_annotator, request)
    try:
        requested_edit = edits.Edit.model_validate_json(await request.body())
    except ValidationError as error:
        raise StudyError(
            "That edit cannot be saved: a text is too long, or the page is out of date."
        ) from error
    recut_clip_ids = await run_in_threadpool(edits.apply_edit, annotator, requested_edit)
    return JSONResponse(
        {}, background=BackgroundTask(_encode_in_queue, recut_clip_ids) if recut_clip_ids else None
    )


def _encode_in_queue(clip_ids: list[int]) -> None:
    with get_shared_queue().acquire_slot():
        edits.encode_spans(clip_ids)
