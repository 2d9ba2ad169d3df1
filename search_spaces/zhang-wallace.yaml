# Every experiment of Ye Zhang and Byron Wallace, "A Sensitivity Analysis of (and Practitioners'
# Guide to) Convolutional Neural Networks for Sentence Classification", arXiv:1510.03820.
#
# A trial that several members need is trained once. The members name pretrained vectors only
# in their baselines, so `--set baseline.vectors=FILE` runs them all with no vector download.
description: All of Zhang & Wallace 2015 (tables 2 and 4 to 27)
include:
  - baseline.yaml
  - linear.yaml
  - glove.yaml
  - side-by-side.yaml
  - one-hot.yaml
  - region-size.yaml
  - several-regions-mr.yaml
  - several-regions-trec.yaml
  - feature-maps.yaml
  - activation.yaml
  - cube-activation.yaml
  - local-max-pooling.yaml
  - k-max-pooling.yaml
  - average-pooling.yaml
  - dropout.yaml
  - max-norm.yaml
