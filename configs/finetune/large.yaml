# Our head at MovieNet's scale: hundreds of labelled films. With a few, the default does better.
# As in NeighborNet and MASRC, a pair of shots is judged together with the pairs around it.

head: similarity
similarity:
  members: 2
  reach: 20
  links: 24
  width: 128
  depth: 3
  refinements: 2
  dropout: 0.1
epochs: 30
batch_size: 1024
learning_rate: 0.003
