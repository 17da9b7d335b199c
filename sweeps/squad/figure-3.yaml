# The paper's Figure 3: MAP by share of the labels, with the same text throughout.
extends: tables.yaml
output_dir: runs/squad-figure-3
figure: data.train_share
grid: {data.train_share: [0.1, 0.25, 0.5, 1.0]}
arms:
  word-count: &rules
    role: reader
    reader: {model: word-count, config: null}
    generator: {model: direct-in, config: null}
    loop.max_rounds: 0
  norm-word-count: {<<: *rules, reader.model: norm-word-count}
  cdssm: {<<: *rules, reader.model: cdssm, reader.training: null}
  abcnn: {<<: *rules, reader.model: abcnn, reader.training: null, reader.config.freeze_embeddings: true}
  random: {role: reader, oracle: {heuristics: [random], diversity: 0}}
  oracle: {role: reader}
