"""Regions as shapely geometries, in pixels: x to the right, y down, and (0, 0) at the top left corner."""
