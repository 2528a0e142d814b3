"""Steps that must keep the type of their inputs, whatever the rest of a network runs in."""

from contextlib import AbstractContextManager, nullcontext

import torch


def without_autocast(device_type: str) -> AbstractContextManager[object]:
    """Does nothing where autocast is off, since `torch.export` would record a subgraph that OpenVINO misreads."""
    return torch.autocast(device_type, enabled=False) if torch.is_autocast_enabled(device_type) else nullcontext()
