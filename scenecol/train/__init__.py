"""Pretraining, fine-tuning and evaluation on a library.

pretrain/    adapts the encoders to films that have no labels
finetune/    trains a head on labelled films
evaluation   scores a model against labels, with the figures of `metrics`; `report` shows them
films        chooses the films and modalities that these three read
checkpoints  the folder of a training run, from which the run resumes
"""
