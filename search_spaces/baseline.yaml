# Zhang & Wallace 2015, table 4: how far the seed alone moves a 10-fold mean.
# The defaults of `cnn` are the paper's baseline. The other studies reuse the first 10 replicates.
description: The baseline CNN, non-static and static, 100 times over (table 4)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
factors:
  static: [false, true]
replicates: 100
folds: 10
