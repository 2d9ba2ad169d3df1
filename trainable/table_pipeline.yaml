name: table-pipeline
description: Nearest neighbours on the chemistry of 178 wines.
data: {path: wine.csv, label: cultivar, text: false}
model: table_pipeline.py:fit
factors:
  scale: [true, false]
  neighbours: [1, 5, 15]
  weights: [uniform, distance]
folds: 5
