"""Study templates. A template only selects and configures shared components; it has no code of its own."""

from dataclasses import dataclass, field

from foodqc.schema import JsonObject


@dataclass(frozen=True)
class AttributePreset:
    """The field values of an `Attribute` that a new study starts with."""

    name: str
    kind: str = "score"
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    step: float | None = None


@dataclass(frozen=True)
class DescriptorPreset:
    """The field values of a sensory descriptor that a study's first panel starts with."""

    position: int
    name: str
    low_anchor: str
    high_anchor: str


@dataclass(frozen=True)
class StudyTemplate:
    """The initial content and suggested settings of a study."""

    title: str
    summary: str
    attributes: list[AttributePreset] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=lambda: ["texture-svr"])
    """The model methods that the training form suggests besides `auto`."""
    descriptors: list[DescriptorPreset] = field(default_factory=list)
    directions: dict[str, str] = field(default_factory=dict)
    """The direction that a ranking suggests, by descriptor or label name."""
    px_per_mm: float | None = None
    measurement_settings: dict[str, JsonObject] = field(default_factory=dict)
    """The settings that differ from the defaults, for each measurement kind that the study uses."""
    tissue_settings: JsonObject | None = None
    segmentation_labels: dict[str, str] = field(default_factory=dict)
    """For each label that a classification model assigns, the label under which a segmentation model learns it."""


_MARBLING = AttributePreset("marbling", unit="points", minimum=0.5, maximum=10, step=0.5)
_SAUCE_UNITS = {"salinity": "%", "brix": "°Bx", "moisture": "%", "L": "", "a": "", "b": ""}
# The name, low anchor, high anchor and direction of each descriptor.
_FLOSS_BALLOT = [
    ("Knot size", "small", "large", "lower"),
    ("Thickness", "thin", "thick", "lower"),
    ("Coarseness", "fine", "coarse", "lower"),
    ("Hardness", "soft", "hard", "lower"),
    ("Fluffiness", "dense", "fluffy", "higher"),
    ("Uniformity", "uneven", "even", "higher"),
    ("Colour consistency", "patchy", "even", "higher"),
    ("Intactness", "broken", "intact", "higher"),
    ("Liking", "dislike", "like", "higher"),
]

STUDY_TEMPLATES = {
    "blank": StudyTemplate("Any food", "Start empty. Attributes come from your tables, or you add them."),
    "marbling": StudyTemplate(
        "Meat marbling",
        "Experts score the fat in the lean from 0.5 to 10.",
        attributes=[_MARBLING],
        labels=["muscle", "fat"],
    ),
    "ham": StudyTemplate(
        "Ham marbling by muscle",
        "Three muscles are outlined in each slice, and each is scored from 0.5 to 10.",
        attributes=[_MARBLING],
        labels=["biceps femoris", "semimembranosus", "semitendinosus"],
        methods=["texture-svr", "texture-rf", "texture-gbm"],
    ),
    "fibrosity": StudyTemplate(
        "Fibrosity of plant-based meat",
        "Experts score cross-sections from 1 to 10 in blind rounds.",
        attributes=[AttributePreset("fibrosity", unit="points", minimum=1, maximum=10, step=1)],
        methods=["resnet18-head"],
    ),
    "sauce": StudyTemplate(
        "Sauce composition",
        "Salinity, Brix and moisture are estimated from a photo or from a colorimeter.",
        attributes=[AttributePreset(name, kind="reading", unit=unit) for name, unit in _SAUCE_UNITS.items()],
        methods=["shallow-cnn", "colour-ann"],
    ),
    "floss": StudyTemplate(
        "Pork floss structure",
        "Pores in five fields of each photo, outlined knots, and a nine-attribute panel.",
        labels=["knot"],
        descriptors=[
            DescriptorPreset(position, name, low_anchor, high_anchor)
            for position, (name, low_anchor, high_anchor, _) in enumerate(_FLOSS_BALLOT, start=1)
        ],
        directions={name: direction for name, *_, direction in _FLOSS_BALLOT} | {"knot": "lower"},
        methods=["cre-mrcnn"],
        px_per_mm=19.4,
        measurement_settings={"pores": {"region_px": 900}},
    ),
    "tissue": StudyTemplate(
        "Plant tissue",
        "Elements are segmented in micrographs, classified as cells or spaces, and measured.",
        labels=["cell", "space", "element"],
        methods=["rbnn", "alexnet"],
        tissue_settings={},
        segmentation_labels={"cell": "element", "space": "element"},
    ),
    "crumb": StudyTemplate(
        "Crumb or foam structure", "Pores are measured in every photo.", measurement_settings={"pores": {}}
    ),
}
