"""The default preset."""
