# Zhang & Wallace 2015, table 7. One-hot input is always fixed, so both halves share its trials.
description: One-hot input against pretrained vectors (table 7)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  vectors: [one-hot]
replicates: 10
folds: 10
