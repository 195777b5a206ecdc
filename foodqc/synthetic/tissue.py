"""A micrograph of parenchyma: rounded cells, with angular intercellular spaces where they meet."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from foodqc.regions.raster import rasterize_instances
from foodqc.synthetic.rendering import blend_colour, generate_smooth_noise, simulate_camera

_BACKGROUND_COLOUR = (226, 222, 232)
_WALL_COLOUR = (62, 58, 128)
_HEXAGONAL_ROW_SPACING = 0.87


@dataclass(frozen=True)
class Tissue:
    """A micrograph and its ground truth."""

    rgb: np.ndarray
    spaces: np.ndarray
    """Bool mask of the intercellular spaces."""


def generate_tissue(seed: int, *, cell_px: float = 56, looseness: float = 0.5, size_px: int = 480) -> Tissue:
    """Return a square micrograph. `looseness` is the fraction of the junctions between cells that have a space."""
    rng = np.random.default_rng(seed)
    cell_map = rasterize_instances(_generate_cells(rng, cell_px, looseness, size_px), size_px, size_px)
    boundary_mask = cv2.morphologyEx(cell_map, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    wall_alpha = cv2.GaussianBlur(boundary_mask.astype(np.float32), (0, 0), 0.8)
    grain = 1 + 0.02 * generate_smooth_noise(rng, (size_px, size_px), 6) * (cell_map > 0)
    canvas = np.array(_BACKGROUND_COLOUR, np.float32) * grain[..., None]
    blend_colour(canvas, _WALL_COLOUR, np.minimum(1.3 * wall_alpha, 1))
    return Tissue(simulate_camera(rng, canvas, shading_std=0.015), cell_map == 0)


def _generate_cells(rng: np.random.Generator, cell_px: float, looseness: float, size_px: int) -> list[shapely.Geometry]:
    """Return the Voronoi cells of a jittered hexagonal grid, with some junctions cut out and the corners rounded."""
    indices = np.arange(-1, size_px / cell_px / _HEXAGONAL_ROW_SPACING + 1)
    grid = np.array([(column + row % 2 / 2, _HEXAGONAL_ROW_SPACING * row) for row in indices for column in indices])
    voronoi_cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(cell_px * rng.normal(grid, 0.11))))
    junctions = np.unique(shapely.get_coordinates(voronoi_cells).round(3), axis=0)
    open_junctions = shapely.STRtree(shapely.points(junctions[rng.random(len(junctions)) < looseness]))
    cells = []
    for cell in voronoi_cells:
        adjacent_junctions = open_junctions.geometries[open_junctions.query(cell, "dwithin", distance=0.1)]
        spaces = shapely.multipoints(adjacent_junctions).buffer(0.24 * cell_px)
        cells.append(cell.difference(spaces).buffer(-3).buffer(3.6))
    return cells
