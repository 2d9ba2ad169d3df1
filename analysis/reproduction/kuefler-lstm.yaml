# Three of Kuefler's one-way LSTM networks, for 3 epochs at Adam's usual rate in the place of 50
# at 1e-5. The schedule was set by its cost, before any run.
description: What bigram and LIM convolution add to a one-way LSTM on IMDB, on a short schedule
data: imdb
model: lim
baseline: {vectors: glove-50, regions: none, recurrence: one-way, learning_rate: 1e-3, epochs: 3}
factors:
  convolution:
    bigram: {regions: [2]}
    lim: {regions: [1, 2, 5]}
replicates: 2
