# The paper's Figure 2: MAP by amount of text, for the oracle's three sides and for no oracle.
extends: tables.yaml
output_dir: runs/squad-figure-2
figure: data.max_unlabeled
grid: {data.max_unlabeled: [100, 1000, 10000]}
arms:
  random: {role: reader, oracle: {heuristics: [random], diversity: 0}}
  qa: {role: reader, oracle.side: qa}
  qg: {role: reader, oracle.side: qg}
  qa+qg: {role: reader}
