"""The metrics that products can be ranked, charted or limited by. The package has no models."""
