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
    """Runs `gru` over sequences of rows of `inputs`. Returns the states, and each id's row."""
    weight_ih, weight_hh, bias_ih, bias_hh = gru.parameters()
    grid = torch.arange(sequences.ids.numel(), device=inputs.device).view_as(sequences.ids)
    order = pack_padded_sequence(
        grid, sequences.lengths.cpu(), batch_first=True, enforce_sorted=False
    )
    projected = F.linear(inputs, weight_ih, bias_ih)
    steps = projected.index_select(0, sequences.ids.flatten()[order.data])
    rows = torch.zeros_like(grid)
    rows.view(-1)[order.data] = torch.arange(len(steps), device=inputs.device)
    recur: Callable[..., Tensor] = _Recurrence.apply
    return recur(steps, weight_hh, bias_hh, order.batch_sizes.tolist()), rows


class _Recurrence(torch.autograd.Function):
    """A GRU over packed steps: `counts[t]` rows for time `t`, the longest sequences first.

    Each tensor is split by time just once, and written in place through those views.
    """

    @staticmethod
    def forward(ctx: Any, steps: Tensor, weight: Tensor, bias: Tensor, counts: list[int]) -> Tensor:
        width = weight.shape[1]
        transposed = weight.T.contiguous()
        # In the end this holds the reset gate, the update gate, and the state's part in `new`.
        recalled = torch.empty_like(steps)
        new = steps.new_empty(len(steps), width)
        states = steps.new_empty(len(steps), width)

        recalled_at = recalled.split(counts)
        gates_at = recalled[:, : 2 * width].split(counts)
        reset_at, update_at, own_at = (part.split(counts) for part in recalled.chunk(3, 1))
        input_gates_at = steps[:, : 2 * width].split(counts)
        input_new_at = steps[:, 2 * width :].split(counts)
        new_at = new.split(counts)
        states_at = states.split(counts)

        state = steps.new_zeros(counts[0], width)
        earlier = []
        for time, count in enumerate(counts):
            state = state[:count]
            earlier.append(state)
            torch.addmm(bias, state, transposed, out=recalled_at[time])
            gates_at[time].add_(input_gates_at[time]).sigmoid_()
            torch.addcmul(input_new_at[time], reset_at[time], own_at[time], out=new_at[time])
            new_at[time].tanh_()
            state = torch.lerp(new_at[time], state, update_at[time], out=states_at[time])
        ctx.save_for_backward(recalled, new, torch.cat(earlier), weight)
        ctx.counts = counts
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        recalled, new, earlier, weight = ctx.saved_tensors
        reset, update, own = recalled.chunk(3, 1)
        # The slope of a state with respect to each part of `recalled`, for all steps at once.
        by_new = torch.ops.aten.tanh_backward(1 - update, new)
        by_reset = torch.ops.aten.sigmoid_backward(by_new * own, reset)
        by_update = torch.ops.aten.sigmoid_backward(earlier - new, update)
        slopes = torch.stack([by_reset, by_update, by_new * reset], dim=1)
        d_recalled = slopes.flatten(1)  # a view, which the loop turns into the gradient
        d_states = d_states.clone()

        d_states_at = d_states.split(ctx.counts)
        d_states_by_part_at = d_states[:, None].split(ctx.counts)
        d_recalled_at = d_recalled.split(ctx.counts)
        slopes_at = slopes.split(ctx.counts)
        update_at = update.split(ctx.counts)
        for time in reversed(range(len(ctx.counts))):
            slopes_at[time].mul_(d_states_by_part_at[time])
            if time > 0:
                d_earlier = d_states_at[time - 1][: ctx.counts[time]]
                d_earlier.addcmul_(d_states_at[time], update_at[time])
                d_earlier.addmm_(d_recalled_at[time], weight)
        d_weight = d_recalled.T @ earlier
        d_bias = d_recalled.sum(0)
        # The steps' gradient is the same, but that the reset gate does not scale their third part.
        torch.mul(by_new, d_states, out=slopes[:, 2])
        return d_recalled, d_weight, d_bias, None
