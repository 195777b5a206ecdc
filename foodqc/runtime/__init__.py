"""What every neural network needs in order to run: a compute device and pretrained weights."""
