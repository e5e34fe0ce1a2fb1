"""The modules within a Network. They hold tensors and settings, and compute nothing."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from .._errors import InputError

_OWN_MOMENTUM = 0.1  # That of the native batch norm.


class Correction(NamedTuple):
    """Turns the native update of a statistic into one of another momentum."""

    statistic: Tensor
    before: Tensor
    momentum: float

    def apply(self) -> None:
        self.statistic.copy_(self.before.lerp(self.statistic, self.momentum / _OWN_MOMENTUM))


class Norm(_BatchNorm):
    """Stands for a layer's batch norm, so that utilities such as update_bn() find it."""

    def __init__(self, layer: "Layer") -> None:
        self._layers: list[Layer] = []  # A list keeps it from becoming a child.
        super().__init__(len(layer.get_buffer("running_mean")), 1e-5, _OWN_MOMENTUM, False, False)
        self._layers.append(layer)

    def _statistics(self) -> list[Tensor]:
        roles = "running_mean", "running_variance"
        return [layer.get_buffer(role) for layer in self._layers for role in roles]

    def reset_running_stats(self) -> None:
        self._batches = 0
        for start, statistic in enumerate(self._statistics()):
            statistic.fill_(start)

    def corrections(self) -> list[Correction]:
        """For the coming pass in training. Without a momentum, all batches count alike."""
        momentum = self.momentum
        if momentum == _OWN_MOMENTUM:
            return []
        if momentum is None:
            self._batches += 1
            momentum = 1 / self._batches
        return [Correction(own, own.clone(), momentum) for own in self._statistics()]


class Layer(nn.Module):
    """Holds the parameters of one layer of a Network."""

    def forward(self) -> None:
        return None

    def follow(self, name: str, training: bool) -> list[Correction]:
        """Checks that its running statistics can be kept as asked, in a pass of this mode."""
        norm = self._modules.get("norm")
        if norm is not None and not isinstance(norm, Norm):
            raise InputError(
                f'the batch norm of layer "{name}" has been replaced by a {type(norm).__name__}.\n'
                "  Leave it as it was. In a loop of your own, each rank takes its own statistics."
            )
        if self.training != training or (norm is not None and norm.training != training):
            raise InputError(
                f'layer "{name}" is in another mode than its network, and its norm cannot be.\n'
                "  Call train() or eval() on the whole network. To keep one norm's statistics, put "
                "it into eval() before convert(), or use `norm: fixed_batch` or `fixed_mean`."
            )
        return norm.corrections() if norm is not None and training else []
