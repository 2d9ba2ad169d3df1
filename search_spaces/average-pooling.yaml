# Zhang & Wallace 2015, tables 15 (CR) and 16 (TREC). Their window "all" is `average`.
description: Average pooling against 1-max, on CR and TREC (tables 15 and 16)
data: [cr, trec]
model: cnn
baseline: {vectors: word2vec}
factors:
  pooling: ["local-average:3", "local-average:10", "local-average:20", "local-average:30", average]
replicates: 10
folds: 10
