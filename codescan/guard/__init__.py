"""One decision for a live step or tool call: scan, policy, Intutic gate, approval, run-time check and log.

Hosts start from `decision.Guard`. Nothing is imported here: the gate is slow to load, and `log` does not need it.
"""
