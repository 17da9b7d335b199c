extends: squad/search
recipe: msmarco/lstm
output_dir: runs/msmarco-search
