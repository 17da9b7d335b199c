extends: squad/figure-1
recipe: trecqa/lstm
output_dir: runs/trecqa-figure-1
