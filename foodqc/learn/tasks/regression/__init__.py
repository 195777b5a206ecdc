"""Training, applying and explaining regression models."""
