"""What labels do to scores."""
