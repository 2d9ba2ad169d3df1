# Zhang & Wallace 2015, tables 13 (non-static) and 24 (static). Their window "all" is `max`.
description: The maximum of each window against 1-max (tables 13 and 24)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  pooling: ["local-max:3", "local-max:10", "local-max:20", "local-max:30", max]
replicates: 10
folds: 10
