# Sachan and Xing's two LSTMs on SQuAD 1.1 as sentence selection, self-trained on 10,000 Wikipedia paragraphs.
# The official test set is hidden: the official dev set stands in for it, and dev is split off the training articles.
task: sentence
output_dir: runs/squad-lstm
data:
  train: rajpurkar/squad:train
  test: rajpurkar/squad:validation
  unlabeled: "wikimedia/wikipedia:20231101.en:train[:15000]"
  max_per_document: 1  # the first paragraph of each article
  max_unlabeled: 10000
  word_vectors: zip://glove.6B.100d.txt::https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
reader:
  model: attentive-reader
  config: {freeze_embeddings: true}
  training: {num_train_epochs: 3, learning_rate: 3.0e-3}
  update: {num_train_epochs: 1, learning_rate: 5.0e-4}
generator:
  model: seq2seq-qg
  config: {dropout: 0.25}
  training: {num_train_epochs: 8, per_device_train_batch_size: 64, warmup_steps: 0.02}
oracle: {side: qa+qg, heuristics: [ecio], order: easy-first, keep_top: null}
loop:
  keep: best
  initial_size: 500
  growth: 2
  gold_size: 10000
  max_rounds: 4
  patience: 1
  candidates_per_pick: 4
  questions_per_source: 2
  sample: false
  passage_length: 3000
  labels: source
