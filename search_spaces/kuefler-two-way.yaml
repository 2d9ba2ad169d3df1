# Kuefler 2016, the two-way LSTMs: alone, and merged with each convolution.
description: What convolution adds to a two-way LSTM, its directions multiplied or joined, on IMDB
data: imdb
model: lim
baseline: {vectors: glove-50, regions: none}
across:
  recurrence: [two-way-product, two-way-concatenation]
factors:
  convolution:
    bigram: {regions: [2]}
    trigram: {regions: [3]}
    lim: {regions: [1, 2, 5]}
replicates: 5
