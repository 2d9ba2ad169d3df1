# Zhang & Wallace 2015, tables 2 and 19: what the CNN gains over a linear model.
# The linear levels take the baseline's vectors, and are fitted once for each fold.
# The GloVe columns of table 2 are in glove.yaml.
description: SVMs and logistic regression beside the CNN (tables 2 and 19)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
factors:
  svm:
    bow-svm: {model: linear, classifier: svm, features: bow}
    vectors-svm: {model: linear, classifier: svm, features: vectors}
    bow+vectors-svm: {model: linear, classifier: svm, features: bow+vectors}
  logistic:
    bow-logistic: {model: linear, classifier: logistic, features: bow}
    vectors-logistic: {model: linear, classifier: logistic, features: vectors}
    bow+vectors-logistic: {model: linear, classifier: logistic, features: bow+vectors}
replicates: 10
folds: 10
