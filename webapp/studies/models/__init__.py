"""Studies, their members, and the records that every other app builds on."""

from webapp.studies.models.history import Change, Record
from webapp.studies.models.samples import Image, ImagePath, Product, Sample
from webapp.studies.models.study import Invitation, Membership, Role, Study
from webapp.studies.models.values import Attribute, Direction, Rater, Reading, Score

__all__ = [
    "Attribute",
    "Change",
    "Direction",
    "Image",
    "ImagePath",
    "Invitation",
    "Membership",
    "Product",
    "Rater",
    "Reading",
    "Record",
    "Role",
    "Sample",
    "Score",
    "Study",
]
