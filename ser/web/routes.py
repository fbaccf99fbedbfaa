"""The route table."""

from starlette.convertors import IntegerConvertor, StringConvertor, register_url_convertor
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute

from ser.web import access_links, admin, annotation_routes, audio, listener_routes, live
from ser.web.api import api


class _RowIdConvertor(IntegerConvertor):
    regex = "[0-9]{1,9}"  # a longer id would overflow the database's integers


class _DocumentConvertor(StringConvertor):
    regex = f"[rc]{_RowIdConvertor.regex}"


register_url_convertor("id", _RowIdConvertor())
register_url_convertor("document", _DocumentConvertor())


def build_routes(base: str) -> list[BaseRoute]:
    """Return all routes under `base`, which is "" or a path such as "/earmark".

    Streamlit does not apply its base path to custom routes.
    """
    annotation_path = f"{base}/annotation/{{annotator:id}}"
    channel_path = f"{annotation_path}/{{document:document}}/{{channel:id}}"
    return [
        Route(f"{base}/sign-in", access_links.sign_in),
        Route(f"{base}/class/{{token}}", access_links.join_class),
        Route(f"{base}/class/{{token}}/{{page}}", access_links.join_class),
        Route(f"{base}/clips/{{clip_id:id}}.wav", admin.serve_clip_audio),
        Route(f"{base}/examples/{{number:id}}.wav", audio.serve_example_audio),
        Route(f"{base}/shared-audio/{{token}}", audio.serve_shared_audio),
        WebSocketRoute(f"{base}/live/stream", live.handle_live_socket),
        Route(f"{base}/admin/items/{{item_id:id}}/{{part:int}}.wav", admin.serve_item_audio),
        Route(f"{base}/admin/items/{{item_id:id}}/exists", admin.get_item_existence),
        Route(f"{base}/admin/recordings/{{recording_id:id}}", admin.serve_recording_file),
        Route(f"{base}/admin/calls/{{call_id:id}}.mp3", admin.serve_call_audio),
        Route(f"{base}/admin/calls/{{call_id:id}}/original", admin.serve_call_file),
        Route(f"{base}/admin/models/{{name}}", admin.serve_model_file),
        Route(f"{base}/admin/exports/{{slug}}/{{name}}", admin.serve_export_file),
        Route(
            f"{base}/listeners/{{pseudonym}}",
            listener_routes.handle_listener_action,
            methods=["POST"],
            max_body_size=2**15,
        ),
        Route(f"{base}/trials/{{token}}/{{part:int}}.wav", listener_routes.serve_trial_audio),
        Route(f"{base}/trials/{{token}}/exists", listener_routes.get_trial_existence),
        Route(f"{base}/annotators/{{key}}", annotation_routes.join_project),
        Route(f"{annotation_path}/documents", annotation_routes.list_documents),
        Route(f"{annotation_path}/documents/{{document:document}}", annotation_routes.list_documents),
        Route(
            f"{annotation_path}/documents/{{document:document}}/exists",
            annotation_routes.check_document_exists,
        ),
        Route(f"{annotation_path}/suggestions", annotation_routes.serve_suggestions),
        Route(
            f"{annotation_path}/edits", annotation_routes.submit_edit, methods=["POST"], max_body_size=2**17
        ),
        Route(f"{channel_path}/{{start_ms:id}}-{{end_ms:id}}.wav", annotation_routes.serve_span_audio),
        Route(
            f"{channel_path}/{{start_ms:id}}-{{end_ms:id}}/transcript",
            annotation_routes.serve_transcript_proposal,
        ),
        Route(f"{channel_path}/whole.png", annotation_routes.serve_document_image),
        Route(f"{channel_path}/{{block:id}}.png", annotation_routes.serve_document_image),
        Mount(f"{base}/api", api),
    ]
