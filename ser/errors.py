"""Errors whose messages are for the user: each states what happened and what to do."""


class EarmarkError(Exception):
    """Base class of every error that Earmark raises deliberately."""


class AudioError(EarmarkError):
    """A file cannot be decoded as audio, or exceeds a limit."""


class PastLimitError(AudioError):
    """A file is too large, too long or has too many channels."""


class NoSpeechError(AudioError):
    """A recording contains no speech, or too little to classify."""


class OutOfMemoryError(AudioError):
    """The machine has too little free memory for a recording. The file itself may be valid."""


class EncoderError(EarmarkError):
    """The speech encoder cannot be downloaded or loaded."""


class TranscriberError(EarmarkError):
    """The transcription model cannot be downloaded or loaded."""


class ModelError(EarmarkError):
    """A model file is corrupt, or a model version cannot be used."""
