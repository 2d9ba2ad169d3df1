# The non-static baseline and the bag-of-words models on all seven sets (tables 5, 2 and 19).
name: reproduction-baselines
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
baseline: {vectors: glove}
factors:
  linear:
    bow-svm: {model: linear, classifier: svm, features: bow}
    bow-logistic: {model: linear, classifier: logistic, features: bow}
replicates: 1
