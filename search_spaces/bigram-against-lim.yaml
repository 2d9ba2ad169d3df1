# The follow-up that Kuefler 2016 asks for: other domains than IMDB, and the two parts of the full
# inception module that LIM leaves out. It keeps the report's networks, but takes larger steps,
# and fewer.
description: LIM, also with 1×1 convolutions and a pooled input, against bigrams on sentences
data: [mr, sst-1, sst-2, subj, trec, cr, mpqa]
model: lim
baseline: {vectors: glove-50, regions: [2], learning_rate: 3e-4, epochs: 10}
factors:
  convolution:
    lim: {regions: [1, 2, 5]}
    lim+bottleneck: {regions: [1, 2, 5], bottleneck: 32}
    lim+pool: {regions: [1, 2, 5], input_pool: 3}
    inception: {regions: [1, 2, 5], bottleneck: 32, input_pool: 3}
replicates: 5
folds: 10
