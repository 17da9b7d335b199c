# The paper's search on dev over k, m, k1, k2 and the weight of diversity.
extends: tables.yaml
output_dir: runs/squad-search
seeds: [0]
search: true
reference: null
arms: {oracle: {}}
grid:
  loop.initial_size: [100, 500]
  loop.growth: [1.5, 2]
  loop.synthetic_size: [500, null]
  loop.gold_size: [500, 10000]
  oracle.diversity: [0.1, 0.3, 0.5]
