"""Loads and serves the HTML, CSS and JavaScript of the browser components."""

import json
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pages.components.access import get_base_path

_DIRECTORY = Path(__file__).parent


def read_assets(*paths: str) -> str:
    """Return the concatenated text of the files at `paths`, which are relative to this directory."""
    return "\n".join((_DIRECTORY / path).read_text(encoding="utf-8") for path in paths)


def build_import(module_path: str, *export_names: str) -> str:
    """Return JavaScript that imports `export_names` from the ES module at `module_path`, relative to this directory.

    Streamlit loads a component's script from a blob URL, against which a static import cannot resolve a path.
    """
    url = json.dumps(f"{get_base_path()}/modules/{module_path}")
    return f"const {{ {', '.join(export_names)} }} = await import(new URL({url}, location.href));\n"


def create_module_route(base: str) -> Route:
    """Return the route that serves the ES modules (*.mjs) below this directory, and no other file."""
    paths = {path.relative_to(_DIRECTORY).as_posix() for path in _DIRECTORY.rglob("*.mjs")}

    def serve_module(request: Request) -> Response:
        if (path := request.path_params["path"]) not in paths:
            raise HTTPException(404, "There is no such module.")
        # A module cached before an upgrade would not match the script that imports it.
        return Response(
            read_assets(path), headers={"Cache-Control": "no-cache"}, media_type="text/javascript"
        )

    return Route(f"{base}/modules/{{path:path}}", serve_module)
