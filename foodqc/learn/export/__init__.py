"""Model files: safetensors serialization, the `.foodqc` package and ONNX."""
