"""codescan beside its peers: what each catches, and what each costs. No step is ever run."""
