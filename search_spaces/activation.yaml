# Zhang & Wallace 2015, tables 12 (non-static) and 23 (static).
# The two cubic functions of table 12 are in cube-activation.yaml.
description: Five activation functions (tables 12 and 23)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  activation: [sigmoid, tanh, softplus, identity, relu]
replicates: 10
folds: 10
