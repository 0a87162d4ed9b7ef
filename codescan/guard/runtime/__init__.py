"""The run-time check: judging what a step does, on real values, at the moment that CPython announces it."""
