extends: squad/figure-3
recipe: msmarco/lstm
output_dir: runs/msmarco-figure-3
