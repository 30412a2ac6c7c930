"""A GRU that trains several times as quickly as torch's own does on a CPU, and equals it.

It skips padding, and projects each distinct input once however often it occurs. Its gradient is
written out, because autograd would spend longer on each step's many small operations than they do.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from rejoinder_build.training.ragged import Ragged


def run_gru(gru: nn.GRU, inputs: Tensor, sequences: Ragged) -> tuple[Tensor, Tensor]:
    """Run `gru` over sequences of rows of `inputs`. Returns its states, and each id's row there."""
    weight_ih, weight_hh, bias_ih, bias_hh = gru.parameters()
    grid = torch.arange(sequences.ids.numel(), device=inputs.device).view_as(sequences.ids)
    order = pack_padded_sequence(grid, sequences.lengths.cpu(), True, enforce_sorted=False)
    steps = F.linear(inputs, weight_ih, bias_ih).index_select(
        0, sequences.ids.flatten()[order.data]
    )
    rows = torch.zeros_like(grid)
    rows.view(-1)[order.data] = torch.arange(len(steps), device=inputs.device)
    recur: Callable[..., Tensor] = _Recurrence.apply
    return recur(steps, weight_hh, bias_hh, order.batch_sizes.tolist()), rows


class _Recurrence(torch.autograd.Function):
    """Over packed steps: `counts[t]` rows for time `t`, the longest sequences first."""

    @staticmethod
    def forward(ctx: Any, steps: Tensor, weight: Tensor, bias: Tensor, counts: list[int]) -> Tensor:
        width, turned = weight.shape[1], weight.T.contiguous()
        # In the end it holds the reset gate, the update gate, and the state's part in `new`.
        recalled = torch.empty_like(steps)
        new, states = steps.new_empty(len(steps), width), steps.new_empty(len(steps), width)
        halves = [2 * width, width]
        parts = recalled, recalled[:, : 2 * width], *recalled.chunk(3, 1), *steps.split(halves, 1)
        state, earlier = steps.new_zeros(counts[0], width), []
        for whole, gates, reset, update, own, input_gates, input_new, fresh, out in zip(
            *(part.split(counts) for part in (*parts, new, states)), strict=True
        ):
            earlier.append(state := state[: len(out)])
            torch.addmm(bias, state, turned, out=whole)
            gates.add_(input_gates).sigmoid_()
            torch.addcmul(input_new, reset, own, out=fresh).tanh_()
            state = torch.lerp(fresh, state, update, out=out)
        ctx.save_for_backward(recalled, new, torch.cat(earlier), weight)
        ctx.counts = counts
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        recalled, new, earlier, weight = ctx.saved_tensors
        reset, update, own = recalled.chunk(3, 1)
        # How a state moves with each input of its step, for all steps at once.
        by_new = torch.ops.aten.tanh_backward(1 - update, new)
        slopes = torch.stack(
            [
                torch.ops.aten.sigmoid_backward(by_new * own, reset),
                torch.ops.aten.sigmoid_backward(earlier - new, update),
                by_new * reset,
            ],
            dim=1,
        )
        d_states, d_recalled = d_states.clone(), slopes.flatten(1)
        parts = d_states, d_states[:, None], update, slopes, d_recalled
        steps = list(zip(*(part.split(ctx.counts) for part in parts), strict=True))
        for time in reversed(range(len(steps))):
            d_state, spread, kept, slope, flat = steps[time]
            slope.mul_(spread)  # which makes `flat` this step's rows of `d_recalled`
            if time:
                steps[time - 1][0][: len(flat)].addcmul_(d_state, kept).addmm_(flat, weight)
        d_weight, d_bias = d_recalled.T @ earlier, d_recalled.sum(0)
        torch.mul(by_new, d_states, out=slopes[:, 2])  # the reset gate spares the input's part
        return d_recalled, d_weight, d_bias, None
