# Zhang & Wallace 2015, table 6: each word's two vectors joined into one, 600 wide, non-static.
# For verdicts against word2vec alone, see vectors.yaml.
description: word2vec and GloVe side by side (table 6)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: [word2vec, glove]}
replicates: 10
folds: 10
