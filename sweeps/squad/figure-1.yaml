# The paper's Figure 1: MAP by round when candidates are picked at random, here beside the oracle.
extends: tables.yaml
output_dir: runs/squad-figure-1
figure: round
set: {loop.patience: null}
arms:
  random: {role: reader, oracle: {heuristics: [random], diversity: 0}}
  oracle: {role: reader}
