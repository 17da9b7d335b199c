extends: squad/figure-2
recipe: msmarco/lstm
output_dir: runs/msmarco-figure-2
