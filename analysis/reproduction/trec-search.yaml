# The search that docs/tuning.md reports. It sees TREC's training questions alone: put
# TREC.train.all beside this file. Its folds and epochs were set by their cost.
data: TREC.train.all
baseline: {epochs: 10}
folds: 5
replicates: 1
tune:
  configs: 12
  space:
    regions: [[3, 4, 5], [1, 2, 3], [2], [5]]
    maps: {low: 50, high: 300, log: true}
    dropout: {low: 0.0, high: 0.7}
    activation: [relu, tanh]
