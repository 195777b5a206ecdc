"""Network architectures and their training. Except for `settings`, these modules import torch: import them lazily."""
