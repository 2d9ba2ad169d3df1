# Twelve levels on CR with ten replicates: the range of the seeds, and the test of `auto`.
name: reproduction-cr
data: cr
baseline: {vectors: glove}
factors:
  regions: [[1], [3], [5], [7], [10]]
  maps: [10, 50]
  activation: [sigmoid]
  dropout: [0, 0.9]
  vectors: [one-hot]
  static: [true]
replicates: 10
folds: 5
