"""The HTTP API. It runs the workflows of `earmark analyze` and `earmark compare` in the pages' job queue."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, FastAPI, File, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ser.analysis import Analysis
from ser.analysis.comparison import Comparison
from ser.analysis.diarization import MAX_SPEAKERS
from ser.audio.decode import DEFAULT_LIMITS
from ser.errors import EarmarkError
from ser.runtime.job_queue import get_shared_queue
from ser.runtime.memory import translate_memory_errors
from ser.runtime.progress import ProgressCallback
from ser.runtime.version import get_version
from ser.web.access_links import verify_with_rate_limit
from ser.web.errors import build_error_response
from ser.web.uploads import MAX_FORM_OVERHEAD_BYTES
from ser.workflows.access.credentials import is_api_token
from ser.workflows.analysis import analyze as analyze_workflow
from ser.workflows.analysis import compare as compare_workflow
from ser.workflows.analysis.transcription import resolve_transcriber
from ser.workflows.models.loading import load_active_bundle

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="From `earmark tokens add NAME`.")


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
    model: str
    waiting: int


@dataclass(frozen=True)
class Refusal:
    error: str


class _AuthenticatedRoute(APIRoute):
    """Checks the token before the body is read. FastAPI reads a whole upload before it runs dependencies."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()

        async def authenticate_and_handle(request: Request) -> Response:
            authorization = await _bearer(request)
            token = authorization.credentials if authorization else None
            if not await to_thread.run_sync(
                verify_with_rate_limit, request, "token", lambda: is_api_token(token)
            ):
                advice = "Send `Authorization: Bearer TOKEN`, with a token from `earmark tokens add NAME`."
                raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
            return await handle_request(request)

        return authenticate_and_handle


_ERROR_DESCRIPTIONS = {
    401: "The token is missing, wrong, expired or revoked.",
    413: "A file is past a limit on size, length or channels.",
    422: "A file is missing, is not audio or holds too little speech.",
    429: "The queue is full, or too many wrong tokens were sent. See Retry-After.",
    503: "The store or the model cannot be used, or the server has too little memory for the file.",
}


async def _reject_repeated_fields(request: Request) -> None:
    """Raise a 422 error for a repeated form field. FastAPI would silently keep only its last value."""
    form = await request.form()
    for name in form:
        count = len(form.getlist(name))
        if count > 1:
            raise HTTPException(422, f"`{name}` was sent {count} times. Send one request for each.")


_authenticated_router = APIRouter(
    route_class=_AuthenticatedRoute,
    dependencies=[Depends(_bearer), Depends(_reject_repeated_fields)],
    responses={
        status: {"model": Refusal, "description": text} for status, text in _ERROR_DESCRIPTIONS.items()
    },
)
RecordingUpload = Annotated[UploadFile, File(description="Audio or video, in any common format.")]
SpeakerField = Annotated[
    str | None, Form(description="If several speak: a `speaker` of the analysis, or `all`.")
]


@_authenticated_router.post("/analyze")
async def analyze(
    file: RecordingUpload,
    baseline: Annotated[
        UploadFile | None, File(description="The same speaker's neutral voice, to read emotion against.")
    ] = None,
    speakers: Annotated[int | None, Form(ge=1, le=MAX_SPEAKERS, description="How many people speak.")] = None,
    transcribe: Annotated[
        bool, Form(description="Whether to add each voice's language and transcript.")
    ] = False,
) -> list[Analysis]:
    """Say what each person in a recording sounds like."""

    def run_analysis(progress: ProgressCallback) -> list[Analysis]:
        speaker_baseline = analyze_workflow.baseline(baseline.file.read()) if baseline else None
        return analyze_workflow.analyze(
            file.file.read(),
            model=load_active_bundle(public_only=True),
            name=file.filename,
            baseline=speaker_baseline,
            speakers=speakers,
            transcribe=transcribe,
            progress=progress,
        )

    if transcribe:
        # The model's first download takes minutes, and must not hold a slot.
        await to_thread.run_sync(resolve_transcriber().load, limiter=_get_thread_limiter())
    return await _run_in_queue(run_analysis)


@_authenticated_router.post("/compare")
async def compare(
    first: RecordingUpload,
    second: RecordingUpload,
    who_first: SpeakerField = None,
    who_second: SpeakerField = None,
) -> Comparison:
    """Say whether two recordings are of the same speaker. This is a lead, not forensic proof."""

    def run_comparison(progress: ProgressCallback) -> Comparison:
        names = first.filename, second.filename
        speaker_choices = (
            compare_workflow.parse_speaker_selection(who_first),
            compare_workflow.parse_speaker_selection(who_second),
        )
        return compare_workflow.compare(
            first.file.read(), second.file.read(), names=names, who=speaker_choices, progress=progress
        )

    return await _run_in_queue(run_comparison)


def get_health() -> Health:
    """Whether the store answers, the model version in use, and how many jobs wait in this server's queue."""
    return Health("ok", load_active_bundle().heads.version, get_shared_queue().waiting_count)


async def _run_in_queue[T](job: Callable[[ProgressCallback], T]) -> T:
    def run_in_slot() -> T:
        with get_shared_queue().acquire_slot() as yield_slot, translate_memory_errors():
            return job(lambda _progress: yield_slot())

    return await to_thread.run_sync(run_in_slot, limiter=_get_thread_limiter())


@cache
def _get_thread_limiter() -> CapacityLimiter:
    """Return the API's thread limiter, which is separate from that of the pages.

    Its capacity is small enough that API requests cannot fill the visitors' queue.
    """
    return CapacityLimiter(2 * get_shared_queue().slot_count)


def _handle_http_error(_request: Request, error: HTTPException) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


def _handle_validation_error(_request: Request, error: RequestValidationError) -> Response:
    if any(field_error["loc"][-1] == "speakers" for field_error in error.errors()):
        return JSONResponse({"error": f"`speakers` must be a whole number from 1 to {MAX_SPEAKERS}."}, 422)
    if any(field_error["loc"][-1] == "transcribe" for field_error in error.errors()):
        return JSONResponse({"error": "`transcribe` must be true or false."}, 422)
    fields = " and ".join(f"`{field_error['loc'][-1]}`" for field_error in error.errors())
    return JSONResponse(
        {"error": f"Send {fields} as multipart/form-data, as `curl -F NAME=@FILE` does."}, 422
    )


api = FastAPI(
    title="Earmark",
    summary="A voice's emotion, and whether it is synthetic, replayed or disguised. Nothing is stored.",
    version=get_version(),
    # These two pages would load their scripts from other hosts.
    docs_url=None,
    redoc_url=None,
    generate_unique_id_function=lambda route: route.name,
    middleware=[
        Middleware(RequestBodyLimitMiddleware, 2 * DEFAULT_LIMITS.max_bytes + MAX_FORM_OVERHEAD_BYTES)
    ],
)
api.exception_handler(EarmarkError)(build_error_response)
api.exception_handler(HTTPException)(_handle_http_error)
api.exception_handler(RequestValidationError)(_handle_validation_error)
api.get(
    "/health", name="health", responses={503: {"model": Refusal, "description": _ERROR_DESCRIPTIONS[503]}}
)(get_health)
api.include_router(_authenticated_router)
