# The paper's two LSTMs, from scratch, on the shipped sample: the handbook of an invented ferry cooperative.
task: sentence
output_dir: runs/quickstart
data:
  train: "{recipe_dir}/sample/train.json"
  test: "{recipe_dir}/sample/test.json"
  unlabeled: "{recipe_dir}/sample/handbook"
reader:
  model: attentive-reader
generator:
  model: seq2seq-qg
loop: {initial_size: 25, growth: 2, max_rounds: 3, patience: null}
