# Sachan and Xing's Tables 2 to 5: the baselines, each heuristic, their ensemble, and diversity by amount of text.
# Each self-trained arm also trains its gold-only control, and `random` picks without an oracle.
recipe: squad/lstm
output_dir: runs/squad-tables
seeds: [0, 1, 2]
reference: random
set:
  oracle: {heuristics: [minimax, ecio, go, cio, cio-ecio], side: qa+qg, combine: min, diversity: 0.3}
  loop: {labels: reader, monitor: both, patience: 1}
arms:
  word-count: &rules
    role: reader
    reader: {model: word-count, config: null}
    generator: {model: direct-in, config: null}
    loop.max_rounds: 0
  norm-word-count: {<<: *rules, reader.model: norm-word-count}
  cdssm: {<<: *rules, reader.model: cdssm, reader.training: null}
  abcnn: {<<: *rules, reader.model: abcnn, reader.training: null, reader.config.freeze_embeddings: true}
  ir: {<<: *rules, role: generator, generator.model: ir}
  phrase-based: {<<: *rules, role: generator, generator.model: phrase-based}
  direct-in: {<<: *rules, role: generator}
  rule-based: {<<: *rules, role: generator, generator.model: rule-based}
  random: {oracle: {heuristics: [random], diversity: 0}}
  minimax: {oracle: {heuristics: [minimax], diversity: 0}}
  ecio: {oracle: {heuristics: [ecio], diversity: 0}}
  go: {oracle: {heuristics: [go], diversity: 0}}
  cio: {oracle: {heuristics: [cio], diversity: 0}}
  cio-ecio: {oracle: {heuristics: [cio-ecio], diversity: 0}}
  ensemble: {oracle.diversity: 0}
  diverse-0: {loop.max_rounds: 0}
  diverse-100: {data.max_unlabeled: 100}
  diverse-1000: {data.max_unlabeled: 1000}
  diverse-10000: {}
