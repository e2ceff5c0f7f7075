"""The shapes that the attention benchmark runs, and the methods that it compares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from owleye.kernels import logit_summary, truncated_attention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TRUNCATION = 0.1


@dataclass(frozen=True)
class Shape:
    name: str
    queries: int  # on the CPU
    gpu_queries: int
    dictionaries: int
    patterns: int
    key_width: int
    value_width: int
    temperature: float = 1e-3
    spreads: tuple[int, ...] = (1, 30, 1000)  # a row's standard deviation, in temperatures
    training_queries: int | None = None  # in a forward and backward pass, if not the same

    @property
    def sizes(self) -> list[int]:
        return [self.patterns] * self.dictionaries


# One of the four lookups that the shipped model makes for a chunk of nodes.
SHIPPED = Shape("shipped", 8192, 8192, 5, 64, 17, 16, temperature=4.0, spreads=(1, 5), training_queries=352)

SHAPES = (
    Shape("200x64", 16384, 262144, 5, 200, 64, 64),
    Shape("2000x64", 2048, 65536, 5, 2000, 64, 64),
    Shape("2000x1024", 512, 32768, 5, 2000, 1024, 1024),
    SHIPPED,
)


@dataclass(frozen=True)
class Case:
    shape: Shape
    spread: int
    job: str  # "forward", "backward" (which includes forward) or "summary"

    def __str__(self) -> str:
        return f"{self.shape.name}-spread{self.spread}-{self.job}"

    @property
    def rows(self) -> int:
        if self.job == "backward" and self.shape.training_queries:
            return self.shape.training_queries
        return self.shape.queries if DEVICE == "cpu" else self.shape.gpu_queries

    @property
    def flops(self) -> int | None:
        """Of the reference's matrix products: logits that backward recomputes earn nothing.

        None unless the rows are flat. On others the kernel skips work, and a rate would flatter it.
        """
        if self.spread > 1:
            return None
        width = self.shape.key_width + (0 if self.job == "summary" else self.shape.value_width)
        return 2 * self.rows * sum(self.shape.sizes) * width * (3 if self.job == "backward" else 1)

    def inputs(self) -> list[Tensor]:
        """Query, keys, values and weights."""
        shape, rows = self.shape, self.rows
        count = sum(shape.sizes)
        normal = partial(torch.randn, generator=torch.Generator().manual_seed(0))
        # The summary has no temperature, so its spread is in logits.
        scale = self.spread * (1 if self.job == "summary" else shape.temperature) / shape.key_width**0.5
        tensors = [
            normal(rows, shape.key_width) * scale,
            normal(count, shape.key_width),
            normal(count, shape.value_width),
            normal(rows, shape.dictionaries).softmax(dim=1),
        ]
        return [tensor.to(DEVICE).requires_grad_(self.job == "backward") for tensor in tensors]

    def methods(self) -> dict[str, Callable[[], object]]:
        """The fused kernel and its baselines, each ready to run on the same inputs."""
        shape, tensors = self.shape, self.inputs()
        kernel = _summary if self.job == "summary" else _attention
        functions = {
            "fused": partial(kernel, shape, "auto"),
            "reference": partial(kernel, shape, "reference"),
        }
        if self.job != "summary":
            functions["sdpa"] = partial(_untruncated, shape)
        if DEVICE == "cuda" and self.job == "forward":
            torch.compiler.reset()
            functions["compiled"] = torch.compile(partial(kernel, shape, "reference"))
        upstream = torch.ones(len(tensors[0]), shape.value_width, device=DEVICE)

        def run(function: Callable[..., Tensor]) -> None:
            out = function(*tensors)
            if self.job == "backward":
                torch.autograd.grad(out, tensors, upstream)
            if DEVICE == "cuda":
                torch.cuda.synchronize()

        return {name: partial(run, function) for name, function in functions.items()}


CASES = [
    Case(shape, spread, job)
    for shape in SHAPES
    for job in ("forward", "backward", "summary")
    for spread in (shape.spreads[:1] if job == "summary" else shape.spreads)
]


def _attention(
    shape: Shape, backend: str, query: Tensor, keys: Tensor, values: Tensor, weights: Tensor
) -> Tensor:
    return truncated_attention(
        query, keys, values, shape.sizes, weights, TRUNCATION, shape.temperature, backend
    )


def _summary(shape: Shape, backend: str, query: Tensor, keys: Tensor, *_: Tensor) -> Tensor:
    return logit_summary(query, keys, shape.sizes, backend=backend)[1]


def _untruncated(shape: Shape, query: Tensor, keys: Tensor, values: Tensor, weights: Tensor) -> Tensor:
    """PyTorch's fused attention for each dictionary. That needs four dimensions and one width."""
    width = max(shape.key_width, shape.value_width)
    width += -width % (1 if DEVICE == "cpu" else 8)
    query, keys, values = (
        (
            tensor
            if tensor.shape[1] == width
            else torch.nn.functional.pad(tensor, (0, width - tensor.shape[1]))
        )[None, None]
        for tensor in (query, keys, values)
    )
    out = weights.new_zeros(len(weights), shape.value_width)
    dictionaries = zip(keys.split(shape.sizes, dim=2), values.split(shape.sizes, dim=2), strict=True)
    for j, (patterns, contents) in enumerate(dictionaries):
        mixture = scaled_dot_product_attention(query, patterns, contents, scale=1 / shape.temperature)
        out.addcmul_(weights[:, j, None], mixture[0, 0, :, : shape.value_width])
    return out
