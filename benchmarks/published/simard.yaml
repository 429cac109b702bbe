# Simard and others' 800 hidden units with cross-entropy, on undistorted MNIST.
data: {source: mnist, normalize: standard}
split: {validation: 0.05}
sweep:
  hidden: 800
  activation: relu
  learning_rate: [0.02, 0.05]
  momentum: 0.9
  l2: [0.003, 0.02]
  batch_size: 64
  schedule: adaptive
  epochs: 35
  patience: 4
  seeds: 1
select: best
