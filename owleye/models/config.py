"""A model's settings, and the two presets."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

CHOICES = {
    "preset": ("default", "paper"),
    "projection": ("pca", "svd", "kernel_pca", "nmf"),
    "aggregate": ("median", "mean"),
    "similarity": ("structure", "both"),
}
LIMITS = {"width": (1, 2048), "patterns": (1, 100_000), "steps": (0, 10**8), "planted_graphs": (0, 10**6)}


@dataclass(frozen=True, kw_only=True)
class Config:
    """docs/library.md describes each setting."""

    preset: str
    width: int
    patterns: int
    temperature: float
    steps: int
    learning_rate: float
    truncation: float = 0.1
    # The default preset only.
    planted_graphs: int = 0
    # The paper preset only.
    projection: str = "pca"
    normalise: bool = True
    tau: float = 1.0
    aggregate: str = "median"
    structure: bool = True
    similarity: str = "structure"
    margin: float = 0.2
    beta: float = 0.01

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if hasattr(value, "item"):  # a numpy scalar, which JSON cannot hold
                value = value.item()
                object.__setattr__(self, field.name, value)
            if field.name in CHOICES:
                valid, wanted = value in CHOICES[field.name], "one of " + ", ".join(CHOICES[field.name])
            elif field.name in LIMITS:
                low, high = LIMITS[field.name]
                valid, wanted = (
                    type(value) is int and low <= value <= high,
                    f"a whole number from {low} to {high}",
                )
            elif field.type is bool:
                valid, wanted = isinstance(value, bool), "True or False"
            else:
                valid, wanted = (
                    isinstance(value, int | float) and 0 <= value < math.inf,
                    "a number, 0 or more",
                )
            if not valid:
                raise ValueError(f"{field.name} must be {wanted}, not {value!r}")
        if self.truncation >= 1 or self.temperature == 0:
            raise ValueError("truncation must be under 1, and temperature above 0")


PRESETS = {
    "default": Config(
        preset="default",
        width=128,
        patterns=64,
        temperature=4.0,
        steps=3000,
        learning_rate=3e-3,
        planted_graphs=300,
    ),
    "paper": Config(preset="paper", width=512, patterns=2000, temperature=1e-3, steps=30, learning_rate=3e-5),
}
ONLY_IN = {
    "default": {"planted_graphs"},
    "paper": {"projection", "normalise", "tau", "aggregate", "structure", "similarity", "margin", "beta"},
}


def settings_of(preset: str) -> list[str]:
    others = set().union(*ONLY_IN.values()) - ONLY_IN[preset]
    return [field.name for field in fields(Config) if field.name not in {"preset", *others}]


def configure(preset: str, **settings: Any) -> Config:
    """A preset with some settings changed. A setting of None keeps the preset's value."""
    if preset not in PRESETS:
        raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    settings = {name: value for name, value in settings.items() if value is not None}
    if unknown := sorted(set(settings) - set(settings_of(preset))):
        raise ValueError(f"the {preset} preset has no setting {', '.join(unknown)}")
    return replace(PRESETS[preset], **settings)
