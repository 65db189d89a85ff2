# ShotCoL's head (Chen et al., 2021), trained from scratch. It is a perceptron that reads two shots
# on each side of a cut. As in BaSSL, boundaries and other cuts have equal total weight in the loss.

head: mlp
epochs: 20
patience: 3
batch_size: 512
balance: 1.0
augment: false
