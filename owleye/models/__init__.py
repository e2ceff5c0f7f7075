"""The networks of both presets, the dictionaries that they read, and model files."""
