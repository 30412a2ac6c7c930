"""Li et al.'s deep hybrid network, and the graph that serves it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder_build.training.lexicon import TABLE_STEP
from rejoinder_build.training.loop import DEVICE, low_precision
from rejoinder_build.training.onnx_graph import Graph

BLOCKS = 3
_HIDDEN = 96
_KERNEL = 3


class CliqueBlock(nn.Module):
    """Equation 5. Layer 0 is the input. Both stages share the kernels between layers."""

    def __init__(self, inputs: int, layers: int, growth: int) -> None:
        super().__init__()
        own = range(1, layers + 1)
        # Each update: the layer that it makes, and the layers that it reads, as they then stand.
        self.updates = [(layer, list(range(layer))) for layer in own]
        for layer in own:
            self.updates.append((layer, [other for other in own if other != layer]))
        widths = [inputs] + [growth] * layers
        scale = (2 / (_KERNEL**2 * sum(widths))) ** 0.5  # He initialisation
        kernels = {}
        norms = []
        for layer, sources in self.updates:
            for source in sources:
                shape = growth, widths[source], _KERNEL, _KERNEL
                kernels[f"{source}_{layer}"] = torch.randn(shape) * scale
            norms.append(nn.BatchNorm2d(sum(widths[source] for source in sources)))
        self.kernels = nn.ParameterDict(kernels)
        self.norms = nn.ModuleList(norms)

    def kernel(self, layer: int, sources: list[int]) -> Tensor:
        return torch.cat([self.kernels[f"{source}_{layer}"] for source in sources], dim=1)

    def forward(self, maps: Tensor) -> Tensor:
        layers = {0: maps}
        for (layer, sources), norm in zip(self.updates, self.norms, strict=True):
            read = norm(torch.cat([layers[source] for source in sources], dim=1)).relu()
            layers[layer] = F.conv2d(read, self.kernel(layer, sources), padding=1)
        return torch.cat(list(layers.values())[1:], dim=1)

    def write(self, graph: Graph, name: str, of: str) -> str:
        layers = {0: of}
        nodes = ""
        for number, (layer, sources) in enumerate(self.updates):
            norm = self.norms[number]
            step = f"{name}_{number}"
            graph.constants(**{f"{step}_kernel": self.kernel(layer, sources)})
            nodes += f"""
                {step}_in = Concat<axis = 1>({", ".join(layers[source] for source in sources)})
                {_write_norm_and_relu(graph, f"{step}_read", f"{step}_in", norm)}
                {step} = Conv<pads = [1, 1, 1, 1]>({step}_read, {step}_kernel)
            """
            layers[layer] = step
        return f"{nodes} {name} = Concat<axis = 1>({', '.join(list(layers.values())[1:])})"


class Transition(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        mix = nn.Conv2d(inputs, outputs, 1, bias=False)
        super().__init__(nn.BatchNorm2d(inputs), nn.ReLU(), nn.AvgPool2d(2), mix)

    def write(self, graph: Graph, name: str, of: str) -> str:
        norm, _, _, mix = self
        graph.constants(**{f"{name}_kernel": mix.get_parameter("weight")})
        return f"""
            {_write_norm_and_relu(graph, f"{name}_read", of, norm)}
            {name}_pooled = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>({name}_read)
            {name} = Conv({name}_pooled, {name}_kernel)
        """


def _write_norm_and_relu(graph: Graph, name: str, of: str, norm: nn.Module) -> str:
    state = norm.state_dict()
    names = "weight", "bias", "running_mean", "running_var"  # in the order of ONNX's inputs
    parts = {f"{name}_{part}": state[part] for part in names}
    graph.constants(**parts)
    return f"{name}_norm = BatchNormalization({of}, {', '.join(parts)}) {name} = Relu({name}_norm)"


class HybridNetwork(nn.Module):
    """Texts are rows of `length` token ids, padded with -1: the table's last row, of zeros."""

    table: Tensor

    def __init__(self, table: Tensor, layers: int, growth: int, turns: int, length: int) -> None:
        super().__init__()
        self.turns = turns
        self.length = length
        self.register_buffer("table", F.pad(table, (0, 0, 0, 1)), persistent=False)
        # Equation 2's W2, W3 and W1, and equation 3's S2.
        self.from_word = nn.Linear(table.shape[1], _HIDDEN)
        self.from_earlier = nn.Linear(_HIDDEN, _HIDDEN, bias=False)
        self.to_state = nn.Linear(_HIDDEN, _HIDDEN)
        self.likeness = nn.Parameter(torch.eye(_HIDDEN))

        layers_each = layers // BLOCKS
        inputs = [2 * turns] + [growth] * (BLOCKS - 1)
        self.blocks = [CliqueBlock(width, layers_each, growth) for width in inputs]
        self.transitions = [Transition(layers_each * growth, growth) for _ in inputs[1:]]
        self.stages = nn.ModuleList([*self.blocks, *self.transitions])  # registers their parameters
        self.output = nn.Linear(sum(inputs) + BLOCKS * layers_each * growth, 2)
        self.to(DEVICE)

    def forward(self, contexts: Tensor, candidates: Tensor) -> Tensor:
        """Logits of "no match" and "match", for each context's own candidates."""
        words, states = self._read(torch.cat([contexts, candidates], dim=1).to(DEVICE))
        said_words = words[:, : self.turns] / words.shape[-1]
        said_states = states[:, : self.turns] @ self.likeness / _HIDDEN**0.5
        by_words = _matching_matrices(said_words, words[:, self.turns :])
        by_states = _matching_matrices(said_states, states[:, self.turns :])
        maps = torch.cat([by_words, by_states], dim=2).flatten(0, 1)
        maps = maps.contiguous(memory_format=torch.channels_last)
        features = []
        with low_precision():
            for block, transition in zip(self.blocks, [*self.transitions, None], strict=True):
                refined = block(maps)
                features += [maps.mean((2, 3)).float(), refined.mean((2, 3)).float()]
                maps = transition(refined) if transition else maps
        logits: Tensor = self.output(torch.cat(features, dim=1))
        return logits.view(*candidates.shape[:2], 2)

    def _read(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        words = self.table[ids]
        states: list[Tensor] = [self.to_state.bias]
        for word in self.from_word(words).unbind(-2):
            states.append(self.to_state((word + self.from_earlier(states[-1])).sigmoid()))
        return words, torch.stack(states[1:], dim=-2) * (ids >= 0)[..., None]

    def export(self) -> bytes:
        graph = Graph(self.table)
        w3 = self.from_earlier.weight
        w1 = self.to_state.weight
        b2 = self.to_state.bias
        graph.constants(
            # With z = W1 h + b2 put into equation 2, h is a plain RNN's state.
            rnn_w=self.from_word.weight[None] * TABLE_STEP,
            rnn_r=(w3 @ w1)[None],
            rnn_b=torch.cat([self.from_word.bias, w3 @ b2])[None],
            word_scale=TABLE_STEP**2 / self.table.shape[1],
            likeness=self.likeness / _HIDDEN**0.5,
            turns=[self.turns],
            far_end=[2**31],
            picture=[2, 3],
        )
        nodes = f"""
            ids = Concat<axis = 0>(context, candidates)
            {graph.embed("words", "ids")}
            by_step = Transpose<perm = [1, 0, 2]>(words)
            stacked = RNN<hidden_size = {_HIDDEN}, activations = ["Sigmoid"]>(
                by_step, rnn_w, rnn_r, rnn_b
            )
            squeezed = Squeeze(stacked, one)
            hidden = Transpose<perm = [1, 0, 2]>(squeezed)
            {graph.layer("unmasked", "hidden", self.to_state)}
            is_word = GreaterOrEqual(ids, zero)
            flat_mask = Cast<to = 1>(is_word)
            mask = Unsqueeze(flat_mask, minus_one)
            states = Mul(unmasked, mask)
            {_write_matrices("words", "Mul", "word_scale")}
            {_write_matrices("states", "MatMul", "likeness")}
            maps0 = Concat<axis = 1>(words_matrices, states_matrices)
        """
        for n, block in enumerate(self.blocks):
            nodes += f"""
                {block.write(graph, f"block{n}", f"maps{n}")}
                both{n} = Concat<axis = 1>(maps{n}, block{n})
                pooled{n} = ReduceMean<keepdims = 0>(both{n}, picture)
            """
        for n, transition in enumerate(self.transitions):
            nodes += transition.write(graph, f"maps{n + 1}", f"block{n}")
        nodes += f"""
            features = Concat<axis = 1>({", ".join(f"pooled{n}" for n in range(BLOCKS))})
            {graph.layer("logits", "features", self.output)}
        """
        inputs = f"int64[{self.turns}, {self.length}] context, int64[C, {self.length}] candidates"
        return graph.serialised(f"({inputs}) => (float[C, 2] logits)", nodes)


def _matching_matrices(said: Tensor, offered: Tensor) -> Tensor:
    """For each candidate and turn, the dot of every token of one with every token of the other."""
    return torch.einsum("ntpd,ncqd->nctpq", said, offered)


def _write_matrices(of: str, operator: str, coefficients: str) -> str:
    """Equations 1 and 3, for every turn and candidate."""
    return f"""
        {of}_said = Slice({of}, zero, turns)
        {of}_weighted = {operator}({of}_said, {coefficients})
        {of}_offered = Slice({of}, turns, far_end)
        {of}_turned = Transpose<perm = [0, 2, 1]>({of}_offered)
        {of}_spread = Unsqueeze({of}_turned, one)
        {of}_matrices = MatMul({of}_weighted, {of}_spread)
    """
