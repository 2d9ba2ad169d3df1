# Kuefler's three 300-wide networks without an LSTM, under the published protocol.
description: Trigram and LIM against bigram convolution on IMDB, as published
data: imdb
model: lim
baseline: {vectors: glove-50, regions: [2]}
factors:
  convolution:
    trigram: {regions: [3]}
    lim: {regions: [1, 2, 5]}
replicates: 5
