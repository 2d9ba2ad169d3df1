# Zhang & Wallace 2015, table 5 and the GloVe columns of table 2.
# For verdicts against word2vec, see vectors.yaml.
description: The CNN and the SVMs on GloVe (tables 5 and 2)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: glove}
factors:
  static: [false, true]
  svm:
    vectors-svm: {model: linear, classifier: svm, features: vectors}
    bow+vectors-svm: {model: linear, classifier: svm, features: bow+vectors}
replicates: 10
folds: 10
