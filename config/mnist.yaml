# MNIST with no hidden layer, 64 units, and 1000x1000. Downloads 11 MB.
data: {source: mnist, normalize: standard}
split: {validation: 0.1}
sweep:
  hidden: [linear, 64, 1000x1000]
  learning_rate: 0.02
  momentum: 0.9
  batch_size: 128
  epochs: 15
  patience: 3
  seeds: 1
