"""The ham paper's marbling method: a set of colour and texture features, and one of six regressors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, Self

import numpy as np
from shapely import Geometry

from foodqc.errors import FoodQCError, InvalidFileError
from foodqc.formats.cells import make_name_key
from foodqc.imaging import ham
from foodqc.io.files import File
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.cubist_rules import CubistRows
from foodqc.learn.estimators.tabular import TABULAR_REGRESSORS, TabularModel, fit_cubist
from foodqc.learn.evaluation.splits import assign_folds, index_samples
from foodqc.learn.features.extraction import extract_features
from foodqc.learn.features.ham import COLOUR_SPACES, FEATURE_FAMILIES
from foodqc.learn.registry import register_method
from foodqc.learn.settings import define_setting
from foodqc.learn.stored_schema import StoredField, StoredFields
from foodqc.regions.shapes import create_rectangle

_FAMILY_COMBINATIONS = [
    *product(("first-order", "means-variances"), ("haralick", "lbp", "haar", "daubechies", "gabor")),
    *((name,) for name in FEATURE_FAMILIES),
]
FEATURE_SETS = {
    "+".join(names): " + ".join(FEATURE_FAMILIES[name].display_name for name in names) for names in _FAMILY_COMBINATIONS
}
SAMPLING_AREAS = {
    "outline": "Whole outline",
    "centroid-square": "Square at the centroid",
    "automatic-square": "Automatically located square",
}
_MUSCLES_BY_INITIALS = dict(zip(("bf", "sm", "st"), ham.MUSCLES, strict=True))


@dataclass(frozen=True)
class _SliceLayout:
    """The size of an image and the located square of each muscle, in the image's pixels."""

    width: int
    height: int
    squares: dict[str, ham.Square]


@dataclass
class TextureRegressor(Regressor):
    """A tabular regressor on the ham paper's features."""

    regressor_name: ClassVar[str]
    """A key of `TABULAR_REGRESSORS`."""
    tuning_fold_count: ClassVar[int] = 2
    stored_fields: ClassVar[StoredFields] = (StoredField("model_"),)

    features: str = define_setting("first-order+haralick", "Features", choices=FEATURE_SETS)
    space: str = define_setting("rgb", "Colour space", choices=COLOUR_SPACES)
    area: str = define_setting("outline", "Sampling area", choices=SAMPLING_AREAS)

    @property
    def locates_regions(self) -> bool:
        return self.area == "automatic-square"

    @property
    def stores_training_values(self) -> bool:
        return isinstance(self.model_, CubistRows)

    def prepare_inputs(self, inputs: Sequence[ModelInput], context: RunContext) -> None:
        self.extract_features(inputs, context)
        if self.area == "outline":
            return
        overlaps = []
        for model_input in inputs:
            if model_input.region:
                square = self._get_square(model_input, context)
                overlaps.append(square.intersection(model_input.region).area / square.area)
        if overlaps:
            context.add_note(f"On average, {np.mean(overlaps):.0%} of each square lies inside the outlined muscle.")

    def fit(self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> Self:
        folds = assign_folds(index_samples(inputs), values, self.tuning_fold_count, context.seed)
        self.model_ = self.fit_tabular_model(self.extract_features(inputs, context)[0], values, folds)
        return self

    def fit_tabular_model(self, features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> TabularModel:
        """Fit the regressor to a rows × features matrix, tuning it on `folds`."""
        return TABULAR_REGRESSORS[self.regressor_name](features, values, folds)

    def predict(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        return self.model_.predict(self.extract_features(inputs, context)[0])

    def extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> list[np.ndarray]:
        if self.area != "outline":
            inputs = [replace(model_input, region=self._get_square(model_input, context)) for model_input in inputs]
        extractor_names = [f"{family}-{self.space}" for family in self.features.split("+")]
        return [np.hstack(extract_features(inputs, extractor_names, context))]

    def _compute_layout(self, file: File, context: RunContext) -> _SliceLayout:
        from foodqc.imaging.read import read_image

        context.report_progress(0, "Locating the sampling squares")
        image = read_image(file, max_size_px=1000, white_level=context.white_level)
        try:
            squares = ham.locate_muscle_squares(image.rgb) if self.locates_regions else {}
        except FoodQCError as error:
            raise InvalidFileError(f"{file.path}: {error}.") from None
        scale = image.width / image.rgb.shape[1]
        scaled_squares = {muscle: ham.Square(*np.multiply(square, scale)) for muscle, square in squares.items()}
        return _SliceLayout(image.width, image.height, scaled_squares)

    def _get_square(self, model_input: ModelInput, context: RunContext) -> Geometry:
        """Return the square that `area` selects for `model_input`, clipped to the image."""
        file = model_input.file
        layout = context.get_or_compute(("ham", self.area, file.sha256), lambda: self._compute_layout(file, context))
        if self.locates_regions:
            x, y, size_px = _get_muscle_square(layout, model_input.label)
        else:
            centroid = (model_input.region or create_rectangle(0, 0, layout.width, layout.height)).centroid
            x, y = centroid.x, centroid.y
            size_px = ham.compute_square_size_px(layout.width, layout.height)
        bounds = np.round([x - size_px / 2, y - size_px / 2, x + size_px / 2, y + size_px / 2])
        return create_rectangle(*np.clip(bounds, 0, [layout.width, layout.height] * 2))


def _get_muscle_square(layout: _SliceLayout, label: str) -> ham.Square:
    label_key = make_name_key(label)
    muscle = _MUSCLES_BY_INITIALS.get(label_key, label_key)
    if muscle not in layout.squares:
        raise FoodQCError(
            f"Automatic squares need scores of regions labelled {', '.join(ham.MUSCLES)} (or BF, SM, ST); "
            f"got the label “{label}”."
        )
    return layout.squares[muscle]


@register_method
class TextureSVR(TextureRegressor):
    name = "texture-svr"
    display_name = "Texture, support vector regression"
    summary = "Colour statistics and texture with support vector regression. Quick, and needs no download."
    regressor_name = "svr"
    tuning_fold_count = 4
    fits_quickly = True


@register_method
class TextureLinear(TextureRegressor):
    name = "texture-linear"
    display_name = "Texture, linear regression"
    summary = "The same features with linear regression."
    regressor_name = "linear"
    fits_quickly = True


@register_method
class TextureM5(TextureRegressor):
    name = "texture-m5"
    display_name = "Texture, M5 model tree"
    summary = "The same features with a model tree (one committee of Cubist)."
    regressor_name = "m5"


@register_method
@dataclass
class TextureCubist(TextureRegressor):
    name = "texture-cubist"
    display_name = "Texture, Cubist"
    summary = "The same features with Cubist's rules."
    regressor_name = "cubist"
    stored_fields = (StoredField("neighbours", default=True),)  # FoodQC 0.2.0 had no such setting.

    neighbours: bool = define_setting(True, "Try the neighbour correction (a model that uses it cannot be exported)")

    def fit_tabular_model(self, features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> TabularModel:
        return fit_cubist(features, values, folds, use_neighbours=self.neighbours)


@register_method
class TextureBoosting(TextureRegressor):
    name = "texture-gbm"
    display_name = "Texture, gradient boosting"
    summary = "The same features with gradient boosting."
    regressor_name = "gbm"


@register_method
class TextureForest(TextureRegressor):
    name = "texture-rf"
    display_name = "Texture, random forest"
    summary = "The same features with a random forest."
    regressor_name = "rf"
