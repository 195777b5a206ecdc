"""A fitted model as the bytes of one safetensors file."""

from foodqc.learn.container import InvalidModelFileError, decode_container, encode_container
from foodqc.learn.contracts import Task
from foodqc.learn.inference import FittedModel
from foodqc.learn.registry import import_methods
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel


def serialize_model(model: FittedModel) -> bytes:
    """Return the model file, in the current format."""
    return encode_container(model)


def deserialize_model(data: bytes) -> FittedModel:
    """Return the model in a file of any format version. Raise `FoodQCError` if it is invalid or holds anything else."""
    for task in Task:
        import_methods(task)
    model = decode_container(data)
    if not isinstance(model, RegressionModel | SegmentationModel | ClassificationModel):
        raise InvalidModelFileError(f"it holds an instance of {type(model).__name__}")
    return model
