"""What every swarmtag process shares: scenarios, frames, limits, messages and the model file."""

import os

__version__ = "0.2.0"

# ONNX Runtime reports usage to its makers unless this is set before its first import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
