# Lu's Table 1 for two CPU cores: narrow models and one pass over the rows.
# So brief a training leaves BiDAF unable to find the question's words by itself, so it is shown them.
extends: table.yaml
output_dir: runs/squad2-small-table
set:
  reader:
    config: {hidden_size: 32, dropout: 0.0, match_features: true}
    training: {num_train_epochs: 1, learning_rate: 5.0e-3}
arms:
  full: {role: reader, data.train_share: 1.0}
  half: {role: reader, recipe: squad2/lstm-half}
  half-cloze: {role: reader, recipe: squad2/lstm-half-cloze}
  full-cloze: {role: reader, recipe: squad2/lstm-full-cloze}
  neural: &neural
    recipe: squad2/lstm-neural
    generator:
      config: {hidden_size: 128, dropout: 0.1, output_vocab_size: 3000}
      training: {num_train_epochs: 2, learning_rate: 4.0e-3}
  neural-plus: {<<: *neural, recipe: squad2/lstm-neural-plus}
