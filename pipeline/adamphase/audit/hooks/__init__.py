"""Attaching to a PyTorch optimizer, and recording it. Only torch and numpy are imported."""
