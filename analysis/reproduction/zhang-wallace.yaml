# The part of Zhang & Wallace's study that docs/reproduction.md reports: one replicate, on a
# laptop. Add `--set baseline.vectors=FILE` to use vectors of your own.
name: reproduction
include: [baselines.yaml, static.yaml, trec.yaml]
