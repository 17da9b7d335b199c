extends: squad/figure-2
recipe: wikiqa/lstm
output_dir: runs/wikiqa-figure-2
