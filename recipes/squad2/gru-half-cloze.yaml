# The same row for Lu's reduced model.
extends: lstm-half-cloze.yaml
output_dir: runs/squad2-gru-half-cloze
reader: {config: {rnn: gru}}
