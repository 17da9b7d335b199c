extends: squad/figure-1
recipe: msmarco/lstm
output_dir: runs/msmarco-figure-1
