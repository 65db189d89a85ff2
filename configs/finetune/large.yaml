# A larger similarity head, for hundreds of labelled films. With few films, use the default preset.
# As in NeighborNet and MASRC, the head judges each pair of shots together with the pairs around it.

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
