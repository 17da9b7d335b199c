# The same row for Lu's reduced model.
extends: lstm-neural-plus.yaml
output_dir: runs/squad2-gru-neural-plus
reader: {config: {rnn: gru}}
