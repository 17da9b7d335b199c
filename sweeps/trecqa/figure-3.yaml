extends: squad/figure-3
recipe: trecqa/lstm
output_dir: runs/trecqa-figure-3
