"""A mock of Prolific that follows its documentation. Requests to it are intercepted in the browser."""

import re
from urllib.parse import parse_qsl, urlsplit


def build_prolific_link(study_url, participant):
    """Return `study_url` with its placeholders replaced. Like Prolific, this adds no parameters."""
    ids = {"PROLIFIC_PID": participant, "STUDY_ID": "study1", "SESSION_ID": f"of{participant}"}
    return re.sub(r"\{\{%(\w+)%\}\}", lambda match: ids[match[1]], study_url)


def capture_submissions(page):
    """Return a list that collects the query parameters of each completion that `page` sends to Prolific."""
    received = []

    def record_submission(route):
        received.append(dict(parse_qsl(urlsplit(route.request.url).query)))
        route.fulfill(body="Submitted")

    page.context.route("https://app.prolific.com/submissions/complete?*", record_submission)
    return received
