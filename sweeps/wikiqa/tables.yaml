extends: squad/tables
recipe: wikiqa/lstm
output_dir: runs/wikiqa-tables
