"""`foodqc measure` on a directory, compared with a scikit-image script and ImageJ; and the start-up time of commands."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import COMPARISON_COLUMNS, FOODQC_COMMAND, build_comparison_row, measure_commands, print_table
from foodqc.imaging.renditions import encode_jpeg
from foodqc.synthetic.crumb import generate_crumb

IMAGEJ_JAR_PATH = Path("/usr/share/java/ij.jar")
IMAGEJ_MACRO = """
setBatchMode(true);
arguments = split(getArgument(), "|");
files = getFileList(arguments[0]);
run("Set Measurements...", "area");
for (i = parseInt(arguments[1]); i < files.length; i += 2) {
    open(arguments[0] + "/" + files[i]); run("8-bit"); rename("photo");
    width = getWidth(); height = getHeight();
    run("Duplicate...", "title=light");
    run("Size...", "width=96 height=96 average interpolation=Bilinear");
    run("Median...", "radius=24");
    run("Size...", "width=" + width + " height=" + height + " interpolation=Bilinear");
    selectWindow("photo"); run("Unsharp Mask...", "radius=1 mask=0.33");
    imageCalculator("Subtract create 32-bit", "photo", "light");
    setAutoThreshold("Otsu");
    run("Analyze Particles...", "size=4-Infinity clear");
    total = 0;
    for (n = 0; n < nResults; n++) total += getResult("Area", n);
    print(files[i] + "," + 100 * total / width / height);
    close("*");
}
"""


def parse_porosities(output):
    """Return the second column of the CSV rows in `output`, ordered by file name."""
    rows = [line.split(",") for line in output.splitlines() if ".jpg," in line]
    return [porosity for _, porosity in sorted((Path(row[0]).name, float(row[1])) for row in rows)]


def write_images(directory):
    """Write 500 JPEGs of 900 px, cropped at different offsets from ten generated images."""
    sources = [
        generate_crumb(seed, size_px=1000, porosity_pct=15 + 2 * seed, pore_radius_px=4 + seed / 2).rgb
        for seed in range(10)
    ]
    directory.mkdir()
    for index in range(500):
        offset, source_index = divmod(index, 10)
        crop = sources[source_index][offset : offset + 900, offset : offset + 900]
        (directory / f"{index:03}.jpg").write_bytes(encode_jpeg(np.ascontiguousarray(crop)))


def build_peer_commands(image_directory, macro_path):
    """Return the concurrent commands of each available peer, by its name."""
    peer_commands = {"a scikit-image script": [[sys.executable, "-m", "benchmarks.peers", image_directory]]}
    if IMAGEJ_JAR_PATH.exists() and shutil.which("xvfb-run"):
        macro_path.write_text(IMAGEJ_MACRO)
        java_command = ["java", "-jar", IMAGEJ_JAR_PATH, "-batch", macro_path]
        peer_commands["ImageJ"] = [
            ["xvfb-run", "-a", "-n", 90 + 20 * index, *java_command, f"{image_directory}|{index}"] for index in (0, 1)
        ]
    else:
        print("Not run: ImageJ, which needs Debian's imagej and xvfb.\n")
    return peer_commands


def compare_with_peers(image_directory, peer_commands):
    foodqc = measure_commands([FOODQC_COMMAND, "measure", image_directory])
    title = "`foodqc measure`, 500 photos of 900 px"
    for name, commands in peer_commands.items():
        peer = measure_commands(*commands)
        np.testing.assert_allclose(parse_porosities(foodqc.output), parse_porosities(peer.output), atol=1.5)
        yield build_comparison_row(title, name, foodqc.seconds, peer.seconds, (foodqc.peak_mb, peer.peak_mb))


def measure_start_up(*arguments):
    return float(np.median([measure_commands([FOODQC_COMMAND, *arguments]).seconds for _ in range(5)]))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        image_directory = Path(scratch, "images")
        write_images(image_directory)
        peer_commands = build_peer_commands(image_directory, Path(scratch, "pores.ijm"))
        print_table(COMPARISON_COLUMNS, list(compare_with_peers(image_directory, peer_commands)))
        start_up_rows = [
            ["`foodqc --help`", measure_start_up("--help")],
            ["`foodqc measure`, one photo", measure_start_up("measure", image_directory / "000.jpg")],
        ]
        print_table(["Command", "Seconds"], start_up_rows)


if __name__ == "__main__":
    main()
