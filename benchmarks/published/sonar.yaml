# Gorman and Sejnowski's fixed split: raw inputs, sigmoid units, squared error, online at rate 2.
data: {source: sonar-with-split.csv, target: class, normalize: none}
split: {column: split, validation: 0}
sweep:
  hidden: [linear, 2, 3, 6, 12, 24]
  activation: sigmoid
  loss: squared
  init: uniform
  batch_size: 1
  learning_rate: 2
  momentum: 0
  epochs: 300
  patience: null
  seeds: 10
evaluate: all
