"""Admin-only routes for stored clips, cases, models and exports."""

import tempfile
from collections.abc import Iterator
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ser.corpora.annotation_writers import WRITERS
from ser.web.audio import build_audio_response, build_existence_response, build_wav_response
from ser.web.cookies import ADMIN_COOKIE, read_class_tokens
from ser.workflows.access import class_access, credentials
from ser.workflows.cases import storage as case_storage
from ser.workflows.labels.study import Study, find_study
from ser.workflows.library import clips, recordings
from ser.workflows.models import versions
from ser.workflows.studies import export, trials


def serve_clip_audio(request: Request) -> Response:
    """Serve a clip to the admin, to a class that has its corpus, or to anyone if the clip is published."""
    clip_id = request.path_params["clip_id"]
    if not class_access.can_play_clip(clip_id, read_class_tokens(request.cookies)):
        _require_admin(request)
    return build_wav_response(request, clips.read_playback_wav(clip_id))


def serve_item_audio(request: Request) -> Response:
    _require_admin(request)
    return build_wav_response(
        request, trials.read_item_audio(request.path_params["item_id"], request.path_params["part"])
    )


def get_item_existence(request: Request) -> Response:
    _require_admin(request)
    return build_existence_response(exists=trials.has_item(request.path_params["item_id"]))


def serve_recording_file(request: Request) -> Response:
    _require_admin(request)
    return _build_download_response(*recordings.read_original_file(request.path_params["recording_id"]))


def serve_call_audio(request: Request) -> Response:
    _require_admin(request)
    return build_audio_response(
        request, case_storage.read_playback(request.path_params["call_id"]), "audio/mpeg"
    )


def serve_call_file(request: Request) -> Response:
    _require_admin(request)
    return _build_download_response(*case_storage.read_original(request.path_params["call_id"]))


def _build_download_response(name: str, data: bytes) -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
        "Cache-Control": "private, no-store",
    }
    return Response(data, headers=headers, media_type="application/octet-stream")


def serve_model_file(request: Request) -> Response:
    _require_admin(request)
    name = request.path_params["name"]
    weights = versions.download_version(name)
    headers = {
        "Content-Disposition": f'attachment; filename="earmark-{name}.safetensors"',
        "Cache-Control": "private, no-store",
    }
    return Response(weights, headers=headers, media_type="application/octet-stream")


def serve_export_file(request: Request) -> Response:
    _require_admin(request)
    name = request.path_params["name"]
    study = find_study(request.path_params["slug"])
    tables = {
        f"{table}.csv": table for table in (*export.PUBLIC_TABLES, *export.PAYMENT_TABLES, export.SPANS_TABLE)
    }
    annotation_formats = {"study.zip": None} | {f"{suffix}.zip": suffix for suffix in WRITERS}
    if study is None or name not in tables | annotation_formats:
        raise HTTPException(404, "There is no such export.")
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "private, no-store"}
    if name in tables:
        return Response(export.export_table(study, tables[name]), headers=headers, media_type="text/csv")
    return StreamingResponse(
        _stream_export_zip(study, annotation_formats[name]), headers=headers, media_type="application/zip"
    )


def _stream_export_zip(study: Study, annotations: str | None) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        export.export_zip(file, study, annotations)
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


def _require_admin(request: Request) -> None:
    if not credentials.is_admin(request.cookies.get(ADMIN_COOKIE)):
        raise HTTPException(
            403, "This is for the admin. For a sign-in link, run `earmark sign-in` on the server."
        )
