extends: squad/tables
recipe: trecqa/lstm
output_dir: runs/trecqa-tables
