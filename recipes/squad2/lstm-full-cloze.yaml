# All labels, and a quarter as many cloze questions about their passages.
extends: lstm-full.yaml
output_dir: runs/squad2-lstm-full-cloze
data: {train_share: 1.0}
loop: {max_rounds: 1, initial_share: 0.25}
