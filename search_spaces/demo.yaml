# Which library does a docstring's first sentence come from? The sentences are read from the
# libraries that are installed beside knobwise, so nothing is downloaded.
description: A small real study that needs no download
data: docstrings
baseline: {vectors: random, regions: [1, 2], maps: 10, epochs: 20, batch_size: 16, max_norm: 10}
factors:
  maps: [2, 50]  # how many filters there are of each size
  max_norm: [30]  # the limit on the length of the softmax weights
replicates: 2
folds: 5
