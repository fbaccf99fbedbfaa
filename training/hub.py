"""The settings of the Hugging Face client, for the models that training and the benchmarks fetch through it."""

_MAX_METADATA_TIMEOUT_S = 600


def limit_hub_timeout() -> None:
    """Cap the variable HF_HUB_ETAG_TIMEOUT, which overrides `etag_timeout` and overflows a socket past 24 days."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_METADATA_TIMEOUT_S)
