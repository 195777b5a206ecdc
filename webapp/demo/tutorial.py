"""`python -m webapp.demo.tutorial DIRECTORY` writes the generated images and scores that docs/tutorial.md uses."""

from pathlib import Path

import click
import numpy as np

from foodqc.imaging.renditions import encode_jpeg
from foodqc.synthetic.steak import generate_steak

MEAN_MARBLING_PCT = {"Brand A": 5.0, "Brand B": 9.0, "Brand C": 10.0, "Brand D": 15.0}
LOT_COUNT = 6


def write_tutorial_data(output_directory: Path) -> None:
    """Write `LOT_COUNT` images of each brand, and `scores.csv` with a simulated marbling score for each."""
    rng = np.random.default_rng(0)
    rows = ["image,marbling"]
    for brand, mean_marbling_pct in MEAN_MARBLING_PCT.items():
        (output_directory / brand).mkdir(parents=True)
        for lot_number in range(1, LOT_COUNT + 1):
            marbling_pct = rng.normal(mean_marbling_pct, 1.3)
            specimen = generate_steak(len(rows), marbling_pct=marbling_pct, width=480)
            relative_path = f"{brand}/Lot {lot_number}.jpg"
            (output_directory / relative_path).write_bytes(encode_jpeg(specimen.rgb))
            rows.append(f"{relative_path},{round(marbling_pct) / 2}")
    (output_directory / "scores.csv").write_text("\n".join([*rows, ""]))


@click.command()
@click.argument("output_directory", type=click.Path(path_type=Path))
def main(output_directory: Path) -> None:
    """Write the tutorial's data to OUTPUT_DIRECTORY, which must not exist yet."""
    if output_directory.exists():
        raise click.BadParameter(f"{output_directory} already exists.", param_hint="OUTPUT_DIRECTORY")
    write_tutorial_data(output_directory)


if __name__ == "__main__":
    main()
