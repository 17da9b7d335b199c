extends: squad/search
recipe: trecqa/lstm
output_dir: runs/trecqa-search
