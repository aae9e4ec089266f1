"""Judging an optimizer's state while it trains. Only torch and numpy are imported."""
