name: transformer
description: MiniLM fine-tuned on 600 customer reviews, few enough for a CPU.
data: {path: cr, sample: 600}
model: transformer.py:fit
factors:
  learning_rate: [1e-5, 1e-4]
replicates: 2
folds: 3
