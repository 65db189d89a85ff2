# ShotCoL (Chen et al., 2021) at full size. It trains ResNet-50 from scratch on three stacked
# keyframes, and needs GPUs. To try it on a CPU, add these settings:
# backbone=resnet18 size=64 batch_size=32 epochs=1

train: networks
backbone: resnet50
pretrained: false
size: 224

keys: nearest
window: 8
top_k: 1
refresh_epochs: 5

queue_size: 65536
momentum: 0.999
temperature: 0.07
negatives: library

epochs: 100
batch_size: 256
optimizer: sgd
learning_rate: 0.03
weight_decay: 0.0001
