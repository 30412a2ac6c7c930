"""Macros that have a title or keywords, and no example questions to be found by."""

from importlib.resources import files

import torch.nn.functional as F
from torch import Tensor

# The shares of typical and of logged messages that one macro may take. Where there are logs, a weak
# match would displace their replies, so it may take fewer of the typical messages.
_SHARE_OF_TYPICAL = 0.05
_SHARE_OF_TYPICAL_BESIDE_LOGS = 0.015
_SHARE_OF_LOGGED = 0.03
_HIGHEST_REACH = 0.9


def typical_messages() -> list[str]:
    """Model-written messages of the kind that any desk gets. They stand in for missing logs."""
    text = files("rejoinder_build.training").joinpath("customer_messages.txt").read_text("utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


def described_row(
    texts: Tensor, typical: Tensor, logged: Tensor, floor: float
) -> tuple[Tensor, float]:
    """A macro's one row, from the vectors of its names and its text, and that row's prior.

    A message is much less like a title than like another question, and some titles are a little
    like everything. So a macro's reach is the cosine that few messages pass, and its scores from
    there up to 1 are moved onto those from the `floor` up to 1.
    """
    centre = F.normalize(texts.sum(0), dim=0)

    def passed_by(share: float, messages: Tensor) -> float:
        return float((messages @ centre).quantile(1 - share))

    if len(logged):
        among_typical = passed_by(_SHARE_OF_TYPICAL_BESIDE_LOGS, typical)
        reach = max(among_typical, passed_by(_SHARE_OF_LOGGED, logged))
    else:
        reach = passed_by(_SHARE_OF_TYPICAL, typical)
    slope = (1 - floor) / (1 - min(reach, _HIGHEST_REACH))
    return slope * centre, 1 - slope
