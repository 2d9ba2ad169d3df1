# Zhang & Wallace 2015, tables 17 (non-static) and 26 (static).
description: Dropout from 0 to 0.9, and no regularisation (tables 17 and 26)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  dropout: [0, 0.1, 0.3, 0.5, 0.7, 0.9]  # the norm limit stays at 3
  regularisation:
    none: {dropout: 0, max_norm: null}
replicates: 10
folds: 10
