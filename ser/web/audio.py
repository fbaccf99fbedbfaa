"""HTTP responses for audio."""

import re
from functools import cache

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ser import examples
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.workflows.sharing import shared_results


def build_existence_response(*, exists: bool) -> Response:
    """Return the response that tells a browser whether it may keep the audio that it has cached."""
    return JSONResponse({"exists": exists}, headers={"Cache-Control": "private, no-store"})


def build_wav_response(request: Request, wav: bytes) -> Response:
    return build_audio_response(request, wav, "audio/wav")


def build_audio_response(request: Request, data: bytes, media_type: str) -> Response:
    """Return `data`, or the part of it that the Range header requests.

    Safari plays only media that support range requests, and Starlette supports them only for files.
    """
    headers = {"Cache-Control": "private, no-store", "Accept-Ranges": "bytes"}
    if range_match := re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", request.headers.get("range", "")):
        first_byte = int(range_match[1])
        last_byte = int(range_match[2] or len(data))
        if content := data[first_byte : last_byte + 1]:
            headers["Content-Range"] = f"bytes {first_byte}-{first_byte + len(content) - 1}/{len(data)}"
            return Response(content, 206, headers, media_type)
    return Response(data, 200, headers, media_type)


def serve_shared_audio(request: Request) -> Response:
    return build_audio_response(request, *shared_results.read_audio(request.path_params["token"]))


def serve_example_audio(request: Request) -> Response:
    index = request.path_params["number"]
    if index >= len(examples.TITLES):
        raise HTTPException(404, "There is no such example.")
    return build_wav_response(request, _load_example_wav(examples.TITLES[index]))


@cache
def _load_example_wav(title: str) -> bytes:
    return to_wav(decode(examples.get_example_path(title)).channels[0])
