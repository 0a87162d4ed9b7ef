"""Writes Intutic policy snapshots."""

import base64
import hashlib

OPAQUE = "@intervention_mode\tOPAQUE"


def rule(regex, *, id="test.rule", severity="block", subject="command", reason="Not in this workspace.", where=None):
    columns = [id, severity, "", subject, reason, regex]
    if where:
        columns.append(base64.b64encode(where.encode()).decode())
    return "\t".join(columns)


def write_snapshot(path, *lines):
    body = "\n".join(lines)
    path.write_text(f"#digest {hashlib.sha256(body.encode()).hexdigest()[:32]}\n{body}\n", encoding="utf-8")
    return path
