"""The demo studies. Every image, score and reading in them is generated."""
