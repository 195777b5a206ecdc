"""Methods that predict the class of a region. Each module that is added here is imported by the registry."""
