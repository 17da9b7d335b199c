# Lu's baseline: BiDAF on all of SQuAD 2.0. The other rows of that paper's Table 1 extend this one.
# The official test set is hidden: the official dev set stands in for it, and dev is split off the training articles.
task: span
output_dir: runs/squad2-lstm-full
data:
  train: rajpurkar/squad_v2:train
  test: rajpurkar/squad_v2:validation
  dev_size: 1000
  max_generator_test: 300
  word_vectors: zip://glove.6B.300d.txt::https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
reader:
  model: bidaf
  config: {rnn: lstm, freeze_embeddings: true, max_answer_length: 15, calibrate: false}
  training: {num_train_epochs: 15, per_device_train_batch_size: 64, learning_rate: 2.0e-3, max_grad_norm: 5.0}
generator:
  model: cloze
  config: {answers: noun-phrases, answers_per_passage: 10}
oracle: {heuristics: [random]}
loop: {max_rounds: 0, restart: true, keep: last, labels: source, passage_length: 3000, sample: false, gold_only: false}
