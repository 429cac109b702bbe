# Online, mini-batch and batch learning, at one learning rate.
data: {source: digits}
sweep:
  hidden: 32
  batch_size: [1, 32, full]
  learning_rate: 0.03
  momentum: 0
  epochs: 30
  patience: null
