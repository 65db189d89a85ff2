"""Shot contrastive learning: `run.pretrain` turns an unlabelled library into a model."""
