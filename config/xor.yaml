# No hidden layer fails on XOR; two units can succeed.
data: {source: xor}
split: {validation: 0, test: 0}
sweep:
  hidden: [linear, 1, 2, 4]
  activation: sigmoid
  loss: squared
  init: uniform
  batch_size: full
  learning_rate: 4
  momentum: 0.9
  epochs: 3000
  patience: null
  seeds: 10
