# Ours: the neural row with copying, the answer's position, the oracle and unanswerable questions.
extends: lstm-neural.yaml
output_dir: runs/squad2-lstm-neural-plus
generator:
  config: {copy: true, answer_position: true, max_source_length: 40, output_vocab_size: 3000, answers_per_passage: 20}
oracle: {heuristics: [loss], side: qa, diversity: 0}
loop: {unanswerable: auto, keep_repeats: false}
