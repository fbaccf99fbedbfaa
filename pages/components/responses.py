"""Keeps the server's responses to a browser's requests when a rerun starts."""

from streamlit.runtime import forward_msg_queue

# An upload waits for its URL, and a download button for its file. Neither sends its request again.
_RESPONSE_TYPES = {"file_urls_response", "backend_operation_response"}


def retain_responses_across_reruns() -> None:
    """Add the responses to the message types that a rerun leaves in a session's queue.

    Streamlit drops all other unsent messages when a rerun starts, and has no public hook for this.
    """
    forward_msg_queue._LIFECYCLE_MSG_TYPES |= _RESPONSE_TYPES
