# The multiperceptron, a tanh unit for each class under a softmax, beside the perceptron rule.
data: {source: two-classes}
sweep:
  hidden: linear
  solver: [sgd, perceptron]
  output: tanh_softmax
  init: uniform
  learning_rate: 0.03
  momentum: 0
  epochs: 100
