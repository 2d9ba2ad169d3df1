# Zhang & Wallace 2015, tables 11 (non-static) and 21 (static).
# Their table 22 is the time of each level, which every report gives as the seconds of one fit.
description: 10 to 2,000 feature maps, and their time (tables 11, 21 and 22)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec}
across: {static: [false, true]}
factors:
  maps: [10, 50, 100, 200, 400, 600, 1000, 2000]  # for each of the three region sizes
replicates: 10
folds: 10
