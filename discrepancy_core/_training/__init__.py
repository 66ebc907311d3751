"""The game, early stopping, batches, checkpoints and saved models."""
