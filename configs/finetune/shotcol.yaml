# ShotCoL's head (Chen et al., 2021), from scratch: a perceptron on two shots each side of the cut.
# The loss is class-balanced, as in BaSSL.

head: mlp
epochs: 20
patience: 3
batch_size: 512
balance: 1.0
augment: false
