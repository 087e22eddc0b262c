"""One classifier interface over timm, transformers, torch modules, ONNX files and callables."""
