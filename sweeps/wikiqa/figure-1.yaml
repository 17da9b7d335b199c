extends: squad/figure-1
recipe: wikiqa/lstm
output_dir: runs/wikiqa-figure-1
