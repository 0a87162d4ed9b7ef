"""Regression cases: steps, with the effects and the verdict that they must keep."""
