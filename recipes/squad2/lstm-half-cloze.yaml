# Half of the labels, and as many cloze questions about the withheld passages.
extends: lstm-half.yaml
output_dir: runs/squad2-lstm-half-cloze
loop: {max_rounds: 1, initial_share: 0.5}
