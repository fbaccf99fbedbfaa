# lazy_loader reads this file at run time, and accepts only relative imports.
from .errors import EarmarkError
from .workflows.analysis.analyze import analyze, baseline, embed, to_frame
from .workflows.analysis.compare import compare
from .workflows.analysis.known_speakers import enroll_speaker, identify_speaker, list_speakers, remove_speaker
from .workflows.analysis.train import train
from .workflows.audit.audit import audit
from .workflows.evaluation.evaluate import evaluate

__all__ = [
    "EarmarkError",
    "analyze",
    "audit",
    "baseline",
    "compare",
    "embed",
    "enroll_speaker",
    "evaluate",
    "identify_speaker",
    "list_speakers",
    "remove_speaker",
    "to_frame",
    "train",
]
