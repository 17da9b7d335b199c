"""How a model is run: loading, device, precision, batches, LoRA and decoding. No backend knows a task."""
