"""A small model of the default preset, which the tests use in place of the shipped one."""

from pathlib import Path

FROZEN = Path(__file__).with_name("model.safetensors")
