extends: squad/figure-2
recipe: trecqa/lstm
output_dir: runs/trecqa-figure-2
