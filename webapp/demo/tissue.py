"""The plant tissue demo: classification of regions as cells or intercellular spaces."""

from foodqc.measure.tissue import find_elements
from foodqc.regions.raster import rasterize_window
from foodqc.synthetic.tissue import Tissue, generate_tissue
from webapp.demo.builder import DemoBuilder

NAME = "Demo: plant tissue"
TEMPLATE = "tissue"
DESCRIPTION = (
    "Micrographs of pumpkin tissue after three treatments. "
    "In half of them the regions are classified as cells or spaces, and a model learns from those."
)
LOOSENESS = {"Fresh": 0.25, "Stored": 0.5, "Blanched": 0.8}


def populate_study(builder: DemoBuilder) -> None:
    """Add four sections of each treatment, classify the regions in two of them, and queue two classifiers."""
    study = builder.study
    tissues_by_path: dict[str, Tissue] = {}
    for product, looseness in LOOSENESS.items():
        for section_number in range(1, 5):
            path = f"{product}/Section {section_number}.jpg"
            tissue = generate_tissue(len(tissues_by_path), looseness=looseness)
            builder.write_image(path, tissue.rgb)
            tissues_by_path[path] = tissue
    builder.import_files(px_per_mm=600)

    cell_label = study.labels.get(name="cell")
    space_label = study.labels.get(name="space")
    for image in study.images.filter(path__regex="Section [12]", annotations=None):
        tissue = tissues_by_path[image.path]
        regions = []
        for geometry in find_elements(tissue.rgb):
            window, mask = rasterize_window(geometry, image.width, image.height)
            is_space = tissue.spaces[window][mask].mean() > 0.5
            regions.append((space_label if is_space else cell_label, geometry))
        builder.annotate_image(image, builder.owner, regions)
    for method in ("rbnn", "auto"):
        builder.enqueue_training("classes", method)
