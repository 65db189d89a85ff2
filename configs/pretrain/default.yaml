# A linear projection over frozen features. It finishes in minutes on a CPU.
# Every other preset, and a file of your own, changes only the keys that it names.

train: projection        # or networks: a timm backbone on keyframes and a small network on log-mel
modalities: null         # what the model reads, such as [picture, sound] or [vgg19]; null is all
dim: 256                 # a projection's width
backbone: resnet50.a1_in1k  # for networks: any timm name
pretrained: true         # for networks: start from timm's weights
size: 224                # for networks: a keyframe's height and width

keys: nearest            # or random (in the window), adjacent, self (another view of the query)
window: 8                # shots on each side of the query
top_k: 8                 # the key is drawn from this many of the nearest
refresh_epochs: 1        # how often the nearest are searched for again

queue_size: 1024
momentum: 0.95
temperature: 0.2
negatives: film          # the query's own film beyond its window; or library: the whole queue
dropout: 0.3             # the share of frozen features hidden in each view

epochs: null             # null is 20, or fewer where a million queries are reached sooner
batch_size: 256          # across all processes
optimizer: adamw         # or sgd
learning_rate: 0.005     # falls to 0 along a cosine
weight_decay: 0.0
seed: 0

mixed_precision: true    # on CUDA
workers: null            # processes that read keyframes; null is the spare cores with CUDA, else 0
checkpoint_seconds: 60
