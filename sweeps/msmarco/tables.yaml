extends: squad/tables
recipe: msmarco/lstm
output_dir: runs/msmarco-tables
