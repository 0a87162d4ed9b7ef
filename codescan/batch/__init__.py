"""Scans many files, on one core, on all of them or on a cluster, with the same results in the same order."""
