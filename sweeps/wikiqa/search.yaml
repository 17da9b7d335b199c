extends: squad/search
recipe: wikiqa/lstm
output_dir: runs/wikiqa-search
