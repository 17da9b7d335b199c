# Three quarters of the labels, and a quarter from the paper's generator, which is trained on those three.
extends: lstm-full.yaml
output_dir: runs/squad2-lstm-neural
data: {train_share: 0.75}
generator:
  model: answer-aware-qg
  config: {copy: false, answer_position: false, max_source_length: 400, output_vocab_size: 20000}
  training: {num_train_epochs: 10, per_device_train_batch_size: 64, warmup_steps: 0.02}
  update: {num_train_epochs: 0}
loop: {max_rounds: 1, initial_share: 0.25, keep_repeats: true}
