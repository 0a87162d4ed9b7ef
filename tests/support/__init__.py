"""Real things for tests to run against: a scripted model, snapshots, a control plane and stand-in programs."""
