"""Methods that predict the regions of an image. Each module that is added here is imported by the registry."""
