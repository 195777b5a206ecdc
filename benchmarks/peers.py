"""Pore measurement as a user of scikit-image would write it. As a script, it measures a directory on two cores."""

import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from skimage import color, filters, io, measure, transform, util


def measure_pores_with_skimage(rgb):
    """Return the porosity in percent and the pore count."""
    grey = color.rgb2gray(rgb)
    sharpened = filters.unsharp_mask(grey, radius=1, amount=0.5)
    thumbnail = util.img_as_ubyte(transform.resize(grey, (96, 96), anti_aliasing=True))
    shading = transform.resize(filters.rank.median(thumbnail, np.ones((49, 49))), grey.shape, order=1)
    corrected = sharpened - shading
    pore_labels = measure.label(corrected <= filters.threshold_otsu(corrected))
    areas = measure.regionprops_table(pore_labels, properties=["area"])["area"]
    return 100 * areas[areas >= 4].sum() / grey.size, int((areas >= 4).sum())


def measure_file(path):
    return path.name, *measure_pores_with_skimage(io.imread(path))


if __name__ == "__main__":
    with Pool(2) as pool:
        for row in pool.imap(measure_file, sorted(Path(sys.argv[1]).iterdir()), 10):
            print(*row, sep=",")
