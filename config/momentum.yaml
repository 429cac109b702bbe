# Momentum against the larger learning rate that gives steps of the same length.
data: {source: digits}
sweep:
  hidden: 32
  momentum: [0, 0.5, 0.9, 0.99]
  learning_rate: [0.03, 0.1, 0.3, 1, 3]
  batch_size: full
  epochs: 200
  patience: null
