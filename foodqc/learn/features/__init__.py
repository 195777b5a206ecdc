"""Feature extraction from images and regions."""
