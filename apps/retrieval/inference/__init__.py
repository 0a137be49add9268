"""Running the embedding model: exported to ONNX on a CPU, and in torch on a GPU."""
