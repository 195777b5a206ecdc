"""The fitted model and the training procedure of each task."""
