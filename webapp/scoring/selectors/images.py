"""Renders the images that raters see.

All of a study's images use one white level. With a level of its own, a dark 16-bit image would look like a light one.
"""

import numpy as np

from foodqc.imaging.preprocess import orient_image
from foodqc.imaging.read import read_image
from foodqc.imaging.renditions import encode_jpeg
from foodqc.learn.features.image_crop import crop_region
from webapp.scoring.models import Presentation, ReferenceImage
from webapp.studies.models import Study

PRESENTATION_SIZE_PX = 2000
REFERENCE_SIZE_PX = 640
_REGION_MARGIN_FRACTION = 0.12
_JPEG_QUALITY = 92


def render_presentation(presentation: Presentation) -> bytes:
    """Return a newly encoded JPEG, which has no name or metadata. Pixels outside a presented region are dimmed."""
    white_level = presentation.round.study.get_white_level()
    file = presentation.image.file
    if presentation.region is None:
        rgb = read_image(file, max_size_px=PRESENTATION_SIZE_PX, white_level=white_level).rgb
    else:
        crop = crop_region(file, presentation.region.shape, white_level, PRESENTATION_SIZE_PX, _REGION_MARGIN_FRACTION)
        rgb = crop.rgb if crop.mask is None else np.where(crop.mask[..., None], crop.rgb, crop.rgb // 4)
    return encode_jpeg(orient_image(rgb, presentation.orientation), _JPEG_QUALITY)


def render_reference(study: Study, reference: ReferenceImage) -> bytes:
    """Return the reference as a JPEG of at most `REFERENCE_SIZE_PX` on its longer side."""
    image = read_image(reference.image.file, max_size_px=REFERENCE_SIZE_PX, white_level=study.get_white_level())
    return encode_jpeg(image.rgb)
