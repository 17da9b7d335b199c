# The default models, on a small scale, on the shipped sample: the handbook of an invented ferry cooperative.
# It has no teacher, which spares a download of 500 MB and some minutes.
task: sentence
output_dir: runs/quickstart
data:
  train: "{recipe_dir}/sample/train.json"
  test: "{recipe_dir}/sample/test.json"
  unlabeled: "{recipe_dir}/sample/handbook"
reader:
  training: {num_train_epochs: 1}
generator:
  training: {num_train_epochs: 1}
  update: {num_train_epochs: 0}
loop: {labels: source, initial_size: 100, max_rounds: 1}
