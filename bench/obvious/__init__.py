"""Anomalies that are plain to the eye, from generators that training never uses."""
