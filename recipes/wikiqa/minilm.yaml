# The default cross-encoder, fine-tuned on WikiQA. To self-train too, give data.unlabeled and loop.max_rounds.
task: sentence
output_dir: runs/wikiqa-minilm
data:
  train: microsoft/wiki_qa:train
  dev: microsoft/wiki_qa:validation
  test: microsoft/wiki_qa:test
reader:
  training: {learning_rate: 3.0e-5}
retriever: {model: bm25}
generator: {train: false}
loop: {max_rounds: 0, keep: best}
