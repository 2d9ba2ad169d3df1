# A few levels of each of the paper's grids, on TREC.
name: reproduction-trec
data: trec
baseline: {vectors: glove}
factors:
  regions: [[1], [3], [7], [15]]
  maps: [10, 400]
  activation: [sigmoid, tanh]
  pooling: ["local-max:3", "k-max:5", average]
  dropout: [0, 0.9]
  vectors: [one-hot]
replicates: 1
