# Does the best single region size depend on the set?
name: reproduction-sizes
data: [cr, trec]
baseline: {vectors: glove, regions: [3]}
factors:
  regions: [[1], [5], [7], [10]]
replicates: 3
folds: 5
