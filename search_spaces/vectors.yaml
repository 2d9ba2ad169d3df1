# Zhang & Wallace 2015, the non-static figures of tables 4 to 7, as levels of one factor.
# Its levels name vectors, which `--set baseline.vectors` cannot swap, so the suite leaves it
# out. The suite does train all its trials.
description: Verdicts on GloVe, both side by side and one-hot, against word2vec (tables 4 to 7)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
factors:
  vectors: [word2vec, glove, [word2vec, glove], one-hot]
replicates: 10
folds: 10
