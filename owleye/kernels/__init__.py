"""Attention over dictionaries of patterns. Needs PyTorch alone; see docs/kernel.md."""

from .interface import BACKENDS, attention_weights, logit_summary, pattern_similarity, truncated_attention

__all__ = ["BACKENDS", "attention_weights", "logit_summary", "pattern_similarity", "truncated_attention"]
