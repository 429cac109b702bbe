# Robinson's speaker-independent vowels: 8 speakers train, 7 others test.
data: {source: vowel.train, test_source: vowel.test, target: y}
split: {validation: 0}
sweep:
  hidden: [linear, 11, 22, 88]
  activation: sigmoid
  loss: squared
  init: uniform
  batch_size: 1
  learning_rate: 0.2
  momentum: 0.5
  epochs: 500
  patience: null
  seeds: 10
evaluate: all
