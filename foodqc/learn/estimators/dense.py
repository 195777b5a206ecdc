"""Small fully connected networks. They are trained with torch, then stored and run as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from foodqc.learn.data import RunContext
from foodqc.learn.networks.settings import EarlyStoppingSettings
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable


@register_serializable("dense")
@dataclass
class DenseNetwork:
    """Linear layers with ReLU between them, and one output."""

    stored_fields: ClassVar[StoredFields] = (StoredField("weights"), StoredField("biases"))

    weights: list[np.ndarray]
    """For each layer, outputs × inputs."""
    biases: list[np.ndarray]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Return one value for each feature vector along the last axis of `rows`."""
        activations = rows
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if index:
                activations = np.maximum(activations, 0)
            activations = activations @ weight.T + bias
        return activations[..., 0].astype(float)


def fit_dense_network(
    rows: np.ndarray,
    targets: np.ndarray,
    validation_mask: np.ndarray,
    hidden_sizes: Sequence[int],
    settings: EarlyStoppingSettings,
    context: RunContext,
    dropout: float = 0,
) -> DenseNetwork:
    """Fit a network to `targets`. The `rows` in `validation_mask` are used only for early stopping."""
    import torch

    from foodqc.learn.networks.early_stopping import train_with_early_stopping

    torch.manual_seed(context.seed)
    linear_layers = [torch.nn.Linear(*sizes) for sizes in pairwise([rows.shape[1], *hidden_sizes, 1])]
    modules = []
    for layer in linear_layers[:-1]:
        modules += [layer, torch.nn.ReLU()]
        if dropout:
            modules.append(torch.nn.Dropout(dropout))
    network = torch.nn.Sequential(*modules, linear_layers[-1])
    inputs = torch.from_numpy(rows.astype(np.float32))
    train_with_early_stopping(network, inputs.__getitem__, targets, validation_mask, settings, context)
    return DenseNetwork(
        weights=[layer.weight.detach().numpy().copy() for layer in linear_layers],
        biases=[layer.bias.detach().numpy().copy() for layer in linear_layers],
    )
