# The 18 networks of Alex Kuefler, "Merging Recurrence and Inception-Like Convolution for Sentiment
# Analysis", 2016. The report trains each once; replicates put intervals on their differences.
description: All 18 networks of Kuefler 2016, on IMDB
include:
  - kuefler-one-way.yaml
  - kuefler-two-way.yaml
  - kuefler-no-lstm.yaml
