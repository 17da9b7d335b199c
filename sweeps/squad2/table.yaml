# Lu's Table 1, and our row beyond it.
recipe: squad2/lstm-full
output_dir: runs/squad2-table
reference: full
grid: {reader.config.rnn: [lstm, gru]}
arms:
  full: {role: reader, data.train_share: 1.0}  # the same data as full-cloze, so that they share round 0
  half: {role: reader, recipe: squad2/lstm-half}
  half-cloze: {role: reader, recipe: squad2/lstm-half-cloze}
  full-cloze: {role: reader, recipe: squad2/lstm-full-cloze}
  neural: {recipe: squad2/lstm-neural}
  neural-plus: {recipe: squad2/lstm-neural-plus}
