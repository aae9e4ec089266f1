"""Where Adam leaves the probabilities of rare tokens and labels."""
