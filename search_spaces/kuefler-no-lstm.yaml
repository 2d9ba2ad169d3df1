# Kuefler 2016, the networks without an LSTM, at two widths.
description: Trigram and LIM against bigram convolution, 300 and 600 wide, on IMDB
data: imdb
model: lim
baseline: {vectors: glove-50, regions: [2]}
across:
  width:
    "300": {filters: 300, units: 300}
    "600": {filters: 600, units: 600}
factors:
  convolution:
    trigram: {regions: [3]}
    lim: {regions: [1, 2, 5]}
replicates: 5
