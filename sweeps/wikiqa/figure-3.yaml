extends: squad/figure-3
recipe: wikiqa/lstm
output_dir: runs/wikiqa-figure-3
