# Sachan and Xing's two LSTMs on TrecQA's TRAIN set, self-trained on 10,000 Wikipedia paragraphs.
task: sentence
output_dir: runs/trecqa-lstm
data:
  train: https://raw.githubusercontent.com/brmson/dataset-sts/master/data/anssel/wang/train.csv
  dev: https://raw.githubusercontent.com/brmson/dataset-sts/master/data/anssel/wang/dev.csv
  test: https://raw.githubusercontent.com/brmson/dataset-sts/master/data/anssel/wang/test.csv
  unlabeled: "wikimedia/wikipedia:20231101.en:train[:15000]"
  max_per_document: 1  # the first paragraph of each article
  max_unlabeled: 10000
  word_vectors: zip://glove.6B.100d.txt::https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
reader:
  model: attentive-reader
  config: {freeze_embeddings: true, dropout: 0.5}
  training: {num_train_epochs: 6, learning_rate: 3.0e-3, per_device_train_batch_size: 4}
  update: {num_train_epochs: 1, learning_rate: 5.0e-4}
generator:
  model: seq2seq-qg
  config: {freeze_embeddings: true}
oracle: {side: qa+qg, heuristics: [ecio], order: easy-first, keep_top: null}
loop:
  keep: best
  initial_size: 50
  growth: 2
  max_rounds: 4
  patience: null
  candidates_per_pick: 4
  questions_per_source: 2
  sample: false
  passage_length: 3000
  labels: source
