"""The registered methods, in one package for each task, and the estimators that they share."""
