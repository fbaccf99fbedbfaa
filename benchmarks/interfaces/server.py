"""Times each page until its last element is sent, and each route of the API. A browser's drawing is not timed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import requests

import ser
from benchmarks.clock import Timing, measure_seconds
from benchmarks.interfaces.inputs import Inputs
from benchmarks.load.tab import Tab
from harness.server import Server
from ser.analysis.call_profile import CallResult
from ser.runtime.tokens import generate_token
from ser.workflows.access.credentials import add_api_token
from ser.workflows.labels.study import Study
from ser.workflows.sharing.shared_results import share_result

# A transcription would go on in the background, and slow whatever is timed next.
SERVER_ENVIRONMENT = {"EARMARK_AUTO_TRANSCRIBE": "0", "EARMARK_VISITOR_JOBS_PER_MINUTE": "10000"}
_TIMEOUT_S = 600


def time_server(inputs: Inputs, study: Study, home: Path) -> Iterator[Timing]:
    with ExitStack() as stack:
        server = Server(home, env=SERVER_ENVIRONMENT)
        yield Timing("`earmark serve`", "store", measure_seconds(lambda: stack.enter_context(server)))
        yield from _time_routes(server, inputs)
        yield from _time_pages(server, inputs, study)


def _time_routes(server: Server, inputs: Inputs) -> Iterator[Timing]:
    headers = {"Authorization": f"Bearer {add_api_token('benchmark', 3600)}"}
    file = ("speech.wav", inputs.audio.read_bytes())

    def time_route(method: str, path: str, input_name: str, **options: object) -> Timing:
        def send_request() -> None:
            url = server.url + path
            requests.request(method, url, headers=headers, timeout=_TIMEOUT_S, **options).raise_for_status()

        return Timing(
            f"`{method} {path}`", input_name, measure_seconds(send_request), measure_seconds(send_request)
        )

    yield time_route("POST", "/api/analyze", "audio", files={"file": file})
    selections = {"who_first": "all", "who_second": "all"}
    yield time_route("POST", "/api/compare", "audio", files={"first": file, "second": file}, data=selections)
    yield time_route("GET", "/api/health", "store")
    yield time_route("GET", "/api/openapi.json", "none")


def _time_pages(server: Server, inputs: Inputs, study: Study) -> Iterator[Timing]:
    audio = {"speech.wav": inputs.audio.read_bytes()}
    corpus = {path.name: path.read_bytes() for path in inputs.corpus.glob("*.wav")}

    def time_page(title: str, input_name: str, path: str, *uploads: Mapping[str, bytes]) -> Timing:
        """Open the page in two new sessions, and give each of `uploads` to the next uploader."""

        def use_page(tab: Tab) -> None:
            tab.open(path)
            for index, files in enumerate(uploads):
                tab.upload(files, uploader_index=index)

        return Timing(title, input_name, *(_time_in_new_tab(server, use_page, title) for _ in range(2)))

    yield time_page("Analyze, empty", "store", "")
    yield time_page("Analyze", "audio", "", audio)
    yield time_page("Analyze", "corpus", "", corpus)
    yield time_page("Compare", "audio", "compare", audio, audio)
    yield time_page("Explore", "audio", "explore", audio)
    yield time_page("Shared result", "audio", f"shared?token={_share_result(inputs.audio)}")
    yield time_page("Listen", "store", f"listen?study={study.slug}")
    yield time_page("What you gave", "store", "delete")
    for page in ("live", "experiments", "annotate", "cases", "studies", "review", "library", "models"):
        yield time_page(page.capitalize(), "store", page)


def _time_in_new_tab(server: Server, use_page: Callable[[Tab], None], title: str) -> float:
    with Tab(server, admin=True) as tab:
        duration_s = measure_seconds(partial(use_page, tab))
        if errors := tab.list_errors():
            raise RuntimeError(f"The page {title} showed errors: {errors}\n{server.log.read_text()}")
    return duration_s


def _share_result(audio: Path) -> str:
    analyses = tuple(ser.analyze(audio))
    result = CallResult(analyses, ("",) * len(analyses), ())
    playable = (audio.read_bytes(), "audio/wav")
    return share_result(result, playable, [1.0], deletion_token=generate_token(), lifetime_s=3600).token
