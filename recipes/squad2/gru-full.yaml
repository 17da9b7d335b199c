# The same row for Lu's reduced model.
extends: lstm-full.yaml
output_dir: runs/squad2-gru-full
reader: {config: {rnn: gru}}
