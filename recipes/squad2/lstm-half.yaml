# Half of the labels.
extends: lstm-full.yaml
output_dir: runs/squad2-lstm-half
data: {train_share: 0.5}
