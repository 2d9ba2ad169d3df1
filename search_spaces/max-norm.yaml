# Zhang & Wallace 2015, tables 18 (non-static) and 27 (static).
description: The l2 norm limit from 1 to 30, and no regularisation (tables 18 and 27)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  max_norm: [1, 2, 3, 4, 5, 10, 15, 20, 25, 30]  # dropout stays at 0.5
  regularisation:
    none: {dropout: 0, max_norm: null}  # the same trials as in dropout.yaml
replicates: 10
folds: 10
