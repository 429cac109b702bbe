# LeCun and others' fully connected MNIST networks, with squared error.
data: {source: mnist, normalize: standard}
split: {validation: 0.1}
sweep:
  hidden: [linear, 300, 300x100]
  loss: squared
  learning_rate: [0.03, 0.1]
  momentum: 0.9
  batch_size: 64
  epochs: 25
  patience: 4
  seeds: 1
evaluate: all
