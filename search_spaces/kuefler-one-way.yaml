# Kuefler 2016, the one-way LSTM: alone, and merged with each convolution.
# The defaults of `lim` are the report's protocol.
description: What convolution adds to a one-way LSTM, on IMDB
data: imdb
model: lim
baseline: {vectors: glove-50, regions: none, recurrence: one-way}
factors:
  convolution:
    bigram: {regions: [2]}
    trigram: {regions: [3]}
    lim: {regions: [1, 2, 5]}
replicates: 5
