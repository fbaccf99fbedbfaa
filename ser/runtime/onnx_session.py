"""Creates ONNX Runtime sessions. The library imports ONNX Runtime here and nowhere else."""

import os
from pathlib import Path

# ONNX Runtime reads this variable on import. Without it, the import writes a device id and queues an event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

type InferenceSession = onnxruntime.InferenceSession
_LOG_FATAL_ONLY = 4


def create_session(model_path: Path, *, thread_count: int) -> InferenceSession:
    """Load the model at `model_path` on the CPU.

    `thread_count` must be positive. With 0, ONNX Runtime pins a thread to every core of the machine, whatever the
    process's CPU affinity.
    """
    # Covers a host program that imported ONNX Runtime before this module did.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    # Errors are raised as exceptions, and would otherwise be printed as well.
    options.log_severity_level = _LOG_FATAL_ONLY
    # Inputs differ in length, so a cached memory pattern would never be reused.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model_path, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
