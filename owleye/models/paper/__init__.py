"""The paper preset."""
