"""The segmentation task: from an image to labelled regions."""
