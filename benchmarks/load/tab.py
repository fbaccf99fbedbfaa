"""A simulated browser tab that uses Streamlit's protocol. Thirty real tabs would mostly measure Chromium."""

import time
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

import requests
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from harness.server import Server

_TIMEOUT_S = 600


class Tab:
    """A context manager for a new browser session. `elements` holds the output of the page's last run."""

    def __init__(self, server: Server, *, admin: bool = False) -> None:
        self._url = server.url
        self._http = requests.Session()
        self._http.get(server.sign_in_link if admin else self._url)
        self._http.get(f"{self._url}/_stcore/health")
        self._http.headers["X-Xsrftoken"] = self._http.cookies["_streamlit_xsrf"]
        cookie = "; ".join(f"{name}={value}" for name, value in self._http.cookies.items())
        address = f"ws://{urlsplit(self._url).netloc}/_stcore/stream"
        self._socket = connect(
            address, additional_headers={"Cookie": cookie}, max_size=None, ping_interval=None
        )
        self.elements: list[Element] = []

    def __enter__(self) -> Tab:
        self._socket = self._socket.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def open(self, path: str = "") -> float:
        """Open `path`, and return the seconds until the page is rendered, as every action does."""
        self._page, _, self._query = path.partition("?")
        self._widgets: dict[str, WidgetState] = {}
        return self._rerun_page()

    def upload(self, files: Mapping[str, bytes], *, uploader_index: int = 0) -> float:
        start = time.perf_counter()
        state = WidgetState(id=self.find_elements("file_uploader")[uploader_index].id)
        request = BackMsg(file_urls_request={"session_id": self._session, "file_names": list(files)})
        self._socket.send(request.SerializeToString())
        reply = next(message for message in self._iter_messages() if message.HasField("file_urls_response"))
        for (name, data), urls in zip(files.items(), reply.file_urls_response.file_urls, strict=True):
            self._http.put(self._url + urls.upload_url, files={"file": (name, data)}).raise_for_status()
            state.file_uploader_state_value.uploaded_file_info.add(
                name=name, file_id=urls.file_id, file_urls=urls
            )
        self._widgets[state.id] = state
        self._rerun_page()
        return time.perf_counter() - start

    def find_elements(self, kind: str) -> list:
        return [getattr(element, kind) for element in self.elements if element.HasField(kind)]

    def list_errors(self) -> list[str]:
        alerts = [
            alert.body
            for alert in self.find_elements("alert")
            if alert.format in (Alert.ERROR, Alert.WARNING)
        ]
        return alerts + [exception.message for exception in self.find_elements("exception")]

    def _rerun_page(self) -> float:
        start = time.perf_counter()
        self.elements = []
        state = {
            "page_name": self._page,
            "query_string": self._query,
            "widget_states": {"widgets": self._widgets.values()},
            "context_info": {"url": f"{self._url}/{self._page}"},
        }
        self._socket.send(BackMsg(rerun_script=state).SerializeToString())
        for message in self._iter_messages():
            if message.HasField("new_session"):
                self._session = message.new_session.initialize.session_id
            elif message.delta.HasField("new_element"):
                self.elements.append(message.delta.new_element)
            elif message.HasField("script_finished"):
                break
        return time.perf_counter() - start

    def _iter_messages(self) -> Iterator[ForwardMsg]:
        while True:
            yield ForwardMsg.FromString(self._socket.recv(_TIMEOUT_S))
