# The Fashion-MNIST paper's 100 ReLU units.
data: {source: fashion-mnist, normalize: standard}
split: {validation: 0.1}
sweep:
  hidden: 100
  activation: relu
  learning_rate: [0.01, 0.03]
  momentum: 0.9
  batch_size: 64
  schedule: adaptive
  epochs: 25
  patience: 2
  seeds: 2
select: best
