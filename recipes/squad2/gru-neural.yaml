# The same row for Lu's reduced model.
extends: lstm-neural.yaml
output_dir: runs/squad2-gru-neural
reader: {config: {rnn: gru}}
