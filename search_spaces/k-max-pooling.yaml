# Zhang & Wallace 2015, tables 14 (non-static) and 25 (static). Their k = 1 is `max`.
description: The k largest values against 1-max (tables 14 and 25)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  pooling: [max, "k-max:5", "k-max:10", "k-max:15", "k-max:20"]
replicates: 10
folds: 10
