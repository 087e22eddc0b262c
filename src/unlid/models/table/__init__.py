"""Models of tables that users bring: trees, linear models, pipelines, ONNX and functions."""
