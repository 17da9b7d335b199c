# The same row for Lu's reduced model.
extends: lstm-half.yaml
output_dir: runs/squad2-gru-half
reader: {config: {rnn: gru}}
