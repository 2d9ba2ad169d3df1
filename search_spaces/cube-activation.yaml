# Zhang & Wallace 2015, the rest of table 12. The paper runs these two non-static only.
description: The two cubic activation functions (table 12)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
factors:
  activation: [cube, tanh-cube]  # x^3 and tanh(x^3 + x)
replicates: 10
folds: 10
