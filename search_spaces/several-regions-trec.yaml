# Zhang & Wallace 2015, table 10: combinations near and far from 3, the best single size on TREC.
# Each size has 100 maps, so a longer list is also a larger model.
description: Several region sizes at once, on TREC (table 10)
data: [trec]
model: cnn
baseline: {vectors: word2vec}
factors:
  regions:
    [[3], [5], [2, 3, 4], [3, 4, 5], [4, 5, 6], [7, 8, 9], [14, 15, 16], [2, 3, 4, 5], [3, 3, 3],
     [3, 3, 3, 3]]
replicates: 10
folds: 10
