# The Cambridge handout's MNIST networks, with its tanh before the softmax.
data: {source: mnist, normalize: standard}
split: {validation: 0.1}
sweep:
  hidden: [linear, 64]
  output: tanh_softmax
  learning_rate: [0.01, 0.1]
  momentum: 0
  epochs: 20
  patience: 4
  seeds: 1
evaluate: all
