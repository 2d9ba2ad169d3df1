# The static baseline (table 5).
name: reproduction-static
data: [cr, trec]
baseline: {vectors: glove}
factors:
  static: [true]
replicates: 1
