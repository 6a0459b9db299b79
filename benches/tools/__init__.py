"""Checkers and generators that know nothing of sluice but its ports."""
