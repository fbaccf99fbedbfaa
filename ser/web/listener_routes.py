"""Routes for the Listen page's player, which calls them directly so that an answer needs no Streamlit rerun."""

import re
from dataclasses import asdict

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ser.crowd.questions import StudyError
from ser.runtime.tokens import TOKEN_PATTERN
from ser.web.audio import build_existence_response, build_wav_response
from ser.web.cookies import BROWSER_COOKIE
from ser.workflows.studies import trials


async def handle_listener_action(request: Request) -> Response:
    """Apply the action in the request body, and return the listener's updated trial queue."""
    pseudonym = request.path_params["pseudonym"]
    browser_id = request.cookies.get(BROWSER_COOKIE, "")
    match await _read_json(request):
        case {"token": str(token)} if not re.fullmatch(TOKEN_PATTERN, token):
            raise StudyError("That is not a trial's token.")
        case {"action": "next"}:
            queue = await run_in_threadpool(trials.lease_next_trials, pseudonym, browser_id)
        case {
            "action": "answer",
            "token": str(token),
            "answers": dict(answers),
            "elapsed_s": int() | float() as elapsed_s,
        }:
            queue = await run_in_threadpool(
                trials.submit_answer, pseudonym, browser_id, token, answers, elapsed_s
            )
        case {"action": "report", "token": str(token)}:
            queue = await run_in_threadpool(trials.submit_answer, pseudonym, browser_id, token, None)
        case {"action": "undo", "token": str(token)}:
            queue = await run_in_threadpool(trials.undo_answer, pseudonym, browser_id, token)
        case _:
            raise StudyError("Expected an action: next, answer, report or undo.")
    return JSONResponse(asdict(queue))


def get_trial_existence(request: Request) -> Response:
    return build_existence_response(exists=trials.has_trial(request.path_params["token"]))


def serve_trial_audio(request: Request) -> Response:
    token = request.path_params["token"]
    part = request.path_params["part"]
    return build_wav_response(
        request, trials.read_trial_audio(token, part, request.cookies.get(BROWSER_COOKIE, ""))
    )


async def _read_json(request: Request) -> object:
    try:
        return await request.json()
    except ValueError, RecursionError:
        return None
