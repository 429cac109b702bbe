# Eight hidden layers of sigmoid, tanh and ReLU units.
data: {source: digits}
sweep:
  hidden: [32, 32x32x32x32x32x32x32x32]
  activation: [sigmoid, tanh, relu]
  init: he
  learning_rate: 0.01
  momentum: 0.5
  epochs: 40
