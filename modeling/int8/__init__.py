"""The fast path on a CPU: a checkpoint's network in int8 on ONNX Runtime. Running it imports no torch."""

import os

# Unless this is set at its import, onnxruntime stores a device id and uploads events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
