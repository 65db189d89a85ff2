# Go on training the starting model's head. It finishes within a minute on a CPU.
# Every other preset, and a file of your own, changes only the keys that it names.

head: start              # or a new one, from scratch: similarity (ours) or mlp (ShotCoL's)
similarity:              # the shape of a new similarity head
  members: 3             # networks in the ensemble
  reach: 14              # a shot is compared with this many on each side
  links: 12              # learned strengths for each pair of shots
  width: 48              # values for each cut
  depth: 1               # layers in which a cut sees two more cuts on each side
  refinements: 0         # layers in which a pair sees the pairs around it
  dropout: 0.3
mlp:                     # the shape of a new mlp head
  context: 2             # shots on each side of the cut
  hidden: [4096, 1024]
  dropout: 0.5
modalities: null         # what the model reads, such as [picture, sound] or [vgg19]; null is all
label_share: 1.0         # train on this share of the labelled films

epochs: 12               # at most
patience: 6              # stop after this many epochs without a better validation AP
batch_size: 640          # cuts
learning_rate: null      # null suits the head; it warms up, then falls to 0 along a cosine
weight_decay: 0.05
balance: 0.5             # a boundary weighs (other cuts / boundaries) to this power
augment: true            # swap scenes, drop shots and modalities, and play backwards
seed: 0
checkpoint_seconds: 20
