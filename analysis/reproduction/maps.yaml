# Is anything gained beyond 600 maps?
name: reproduction-maps
data: cr
baseline: {vectors: glove, maps: 600}
factors:
  maps: [1000]
replicates: 2
folds: 5
