# The generator alone, supervised, on the split of SQuAD 1.1 by Du, Shao and Cardie (2017).
task: sentence
output_dir: runs/du-generator
data:
  train: rajpurkar/squad:train
  dev: rajpurkar/squad:validation
  test: rajpurkar/squad:train  # Du's test articles are part of the official training file
  titles:
    train: https://raw.githubusercontent.com/xinyadu/nqg/master/data/doclist-train.txt
    test: https://raw.githubusercontent.com/xinyadu/nqg/master/data/doclist-test.txt
  word_vectors: zip://glove.6B.100d.txt::https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
reader:
  model: word-count
generator:
  model: seq2seq-qg
  config: {copy: true, hidden_size: 256, output_vocab_size: 3000, dropout: 0.25}
  training: {num_train_epochs: 4, per_device_train_batch_size: 64, learning_rate: 2.0e-3, warmup_steps: 0.02}
loop: {max_rounds: 0, keep: best}
