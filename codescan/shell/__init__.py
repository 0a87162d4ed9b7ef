"""Command text → the argv of each command in it, and the effects that those imply."""
