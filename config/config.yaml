# The default study. It needs no network. Every key is described in README.md beside this file.
name: digits
data:
  source: digits
sweep:
  hidden: [linear, 8, 16, 32, 64, 64x32]
  momentum: [0, 0.5, 0.9, 0.95]
  learning_rate: 0.03
  epochs: 100
  seeds: 3
