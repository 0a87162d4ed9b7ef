"""Thin adapters that put the guard into agent frameworks."""
