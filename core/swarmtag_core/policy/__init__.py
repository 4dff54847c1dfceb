"""The model file, which is the whole policy, and what keeps it from doing harm."""

CPU_PROVIDER = "CPUExecutionProvider"  # as ONNX Runtime names it
