name: torch-net
description: A bag of word vectors on TREC's questions.
data: trec
model: torch_net.py:fit
factors:
  learning_rate: [0.0001, 0.003]
  dropout: [0, 0.3]
replicates: 2
folds: 5
