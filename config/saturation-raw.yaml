# Sigmoid units on pixels from 0 to 16, and on the same pixels in [-1, 1]: run both studies.
data: {source: digits, normalize: none}
sweep:
  hidden: [8, 16]
  activation: sigmoid
  loss: squared
  init: uniform
  learning_rate: 0.5
  momentum: 0.5
  epochs: 60
