# The default cross-encoder, fine-tuned on TrecQA's TRAIN set. To self-train too, give data.unlabeled and loop.max_rounds.
task: sentence
output_dir: runs/trecqa-minilm
data:
  train: https://raw.githubusercontent.com/brmson/dataset-sts/master/data/anssel/wang/train.csv
  dev: https://raw.githubusercontent.com/brmson/dataset-sts/master/data/anssel/wang/dev.csv
  test: https://raw.githubusercontent.com/brmson/dataset-sts/master/data/anssel/wang/test.csv
reader:
  training: {learning_rate: 3.0e-5, num_train_epochs: 6, per_device_train_batch_size: 4}
retriever: {model: bm25}
generator: {train: false}
loop: {max_rounds: 0, keep: best}
