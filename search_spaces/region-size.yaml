# Zhang & Wallace 2015, tables 8 (non-static) and 20 (static).
# As in the paper's figure, each size is compared with size 3, not with (3, 4, 5).
description: One region size, from 1 to 30 (tables 8 and 20)
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: cnn
baseline: {vectors: word2vec, regions: [3]}
across: {static: [false, true]}
factors:
  regions: [[1], [3], [5], [7], [10], [15], [20], [25], [30]]
replicates: 10
folds: 10
