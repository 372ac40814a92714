"""Quantize linear layers to int8 weights whose products cannot overflow on any processor."""

from collections import defaultdict
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from ..remote.torch_detector import TorchDetector
from ..techniques import TECHNIQUES


class CalibratedLinear(NamedTuple):
    """A linear layer, with statistics of each input channel on the calibration text."""

    #: (outputs, inputs)
    weight: Tensor
    bias: Tensor
    #: The maximum magnitude.
    input_maxima: Tensor
    input_means: Tensor

    def select_outputs(self, indices: Tensor) -> Self:
        return self._replace(weight=self.weight[indices], bias=self.bias[indices])

    def select_inputs(self, indices: Tensor) -> Self:
        return type(self)(self.weight[:, indices], self.bias, self.input_maxima[indices], self.input_means[indices])

    def smooth_inputs(self) -> tuple[Tensor, Self]:
        """Factors that scale outlier input channels down, and the equivalent layer for the scaled inputs.

        This is SmoothQuant (Xiao et al., 2023).
        """
        factors = (self.weight.abs().amax(0).clamp(min=1e-3) / self.input_maxima.clamp(min=1e-3)).sqrt()
        return factors, type(self)(
            self.weight / factors, self.bias, self.input_maxima * factors, self.input_means * factors
        )

    def quantize_weights(self) -> tuple[Tensor, Tensor, Tensor]:
        """The (inputs, outputs) int8 weights, each output's scale, and a bias that cancels the mean rounding error.

        x86 without VNNI sums the products of inputs `2i` and `2i + 1` in a saturating int16 (`vpmaddubsw`). Inputs are
        0 to 255, so the sum fits if the pair's weights sum to at most 128 in magnitude: 127, plus 1 from rounding.
        """
        weight = self.weight.T
        pair_sums = weight[:-1:2] + weight[1::2]
        scales = torch.cat([weight, pair_sums]).abs().amax(0).clamp(min=1e-9) / 127
        quantized = (weight / scales).round()
        return quantized.to(torch.int8), scales, self.bias + self.input_means @ (weight - quantized * scales)


def calibrate_linear_layers(reference: TorchDetector) -> dict[nn.Module, CalibratedLinear]:
    """Run the encoder on the techniques' definitions. The outlier channels are the same in any text."""
    maxima: dict[nn.Module, list[Tensor]] = defaultdict(list)
    means: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def record_statistics(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        maxima[layer].append(inputs[0].abs().amax(1))
        means[layer].append(inputs[0].mean(1))

    layers = [layer for layer in reference.model.backbone.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(record_statistics) for layer in layers]
    reference.score_segments([[f"{technique.definition} {technique.example}" for technique in TECHNIQUES.values()]])
    for hook in hooks:
        hook.remove()
    return {
        layer: CalibratedLinear(
            layer.weight, layer.bias, torch.cat(maxima[layer]).amax(0), torch.cat(means[layer]).mean(0)
        )
        for layer in layers
    }
