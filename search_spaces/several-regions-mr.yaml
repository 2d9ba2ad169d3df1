# Zhang & Wallace 2015, table 9: combinations around 7, the best single size on MR.
# Each size has 100 maps, so a longer list is also a larger model.
description: Several region sizes at once, on MR (table 9)
data: [mr]
model: cnn
baseline: {vectors: word2vec}
factors:
  regions:
    [[7], [3, 4, 5], [4, 5, 6], [5, 6, 7], [7, 8, 9], [3, 4, 5, 6], [6, 7, 8, 9], [7, 7, 7],
     [7, 7, 7, 7]]
replicates: 10
folds: 10
