"""Pretraining, fine-tuning and evaluation on a library."""
