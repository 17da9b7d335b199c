# The same row for Lu's reduced model.
extends: lstm-full-cloze.yaml
output_dir: runs/squad2-gru-full-cloze
reader: {config: {rnn: gru}}
