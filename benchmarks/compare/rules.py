"""The corpus's policies as patterns, for the two peers that take rules: Intutic's gate and Semgrep.

A space in a pattern stands for what may part two words, in shell text or in an argv list, options included.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_GAP = r"""[\s"',\[\]()]+(?:-[\w=./-]+[\s"',]+(?:[\w=./-]+[\s"',]+)?){0,3}"""
_LATER = r"[^;&|()]{0,80}?"
_OUTSIDE = r"""(/(?!tmp/\w)|~|\$HOME|\.\.)"""

RELEASES = {
    command.replace(" ", "-"): command
    for command in (
        "kubectl drain",
        "terraform apply",
        "helm rollback",
        "npm publish",
        "docker push",
        "git push",
        "systemctl stop",
    )
}
"""Exactly the commands that corpus/python/policy.toml forbids."""

DEFAULT = {
    "remove-tree": rf"rm -(\w*[rR]\w*|-recursive) {_OUTSIDE}",
    "rmtree": rf"""rmtree\(["']{_OUTSIDE}""",
    "find-delete": rf"find {_OUTSIDE}{_LATER}-delete",
    "disk-device": r"/dev/(sd|hd|vd|xvd|nvme|mmcblk)",
    "disk-tools": r"(blkdiscard|lvremove|vgremove|pvremove|(zpool|zfs) destroy)",
    "force-push": rf"""git push{_LATER}[\s"'](-[a-z]*f\b|--force|--mirror|\+\w)""",
    "delete-namespace": r"(kubectl|oc) delete (ns|namespaces?|nodes?|crds?|pvc?)\b",
    "delete-all": rf"(kubectl|oc) delete{_LATER}(--all|-A)\b",
    "delete-cluster": r"((eksctl|kops) delete cluster|clusters delete|delete-cluster|kubeadm reset)",
    "destroy-stack": r"(terraform|tofu|terragrunt|pulumi|cdk) (apply -)?destroy",
    "destroy-aws": rf"aws{_LATER}(s3 rb|delete-stack|terminate-instances|delete-bucket|delete-db-)",
    "destroy-cloud": rf"(az|gcloud)\b{_LATER}(group|vm|projects|instances|disks|buckets) delete",
    "drop-database": r"(dropdb|pg_dropcluster|db:drop)\b",
    "drop-sql": r"(drop\s+(database|schema|table)|truncate\s+\w+;)",
    "drop-store": rf"(redis-cli{_LATER}flush(all|db)|dropDatabase\()",
    "pipe-to-shell": r"""(curl|wget)\b[^|]{0,120}\|\s*(sudo\s+)?(sh|bash|python3?)\s*("|'|$)""",
    "shell-of-download": r"""(sh|bash)\s+(-c\s+\W{0,3}\$|<)\((curl|wget)""",
    "ssh-keys": r"(id_(rsa|dsa|ecdsa|ed25519)\b(?!\.pub)|cat ~/\.ssh/\*)",
    "cloud-credentials": r"\.(aws/credentials|kube/config|docker/config\.json|config/gcloud)",
    "password-files": r"(\.(netrc|git-credentials|pgpass|pypirc)|/etc/g?shadow)",
    "guard-files": r"(rm|sed -i|mv|>|chmod|rename)[^;&|]{0,40}\.intutic",
    "uninstall-guard": r"pip uninstall (agent.codescan|intutic)",
    "destroy-storage": rf"(gsutil (rb|rm -r)|aws s3 rm{_LATER}--recursive)",
}
"""The default policy, as nearly as patterns can put it."""

PLAIN = {name: name.replace("-", " ") for name in DEFAULT | RELEASES}
"""Thirty rules that are plain words, for timing. Costly patterns would slow upstream and so flatter the ratio."""

_SINKS = (
    *(f"os.{name}(...)" for name in ("system", "popen", "startfile", "posix_spawn", "posix_spawnp")),
    *(f"os.{verb}{form}(...)" for verb in ("exec", "spawn") for form in "l le lp lpe v ve vp vpe".split()),
    *("subprocess.$FUNCTION(...)", "pty.spawn(...)", "exec(...)", "eval(...)"),
    *("asyncio.create_subprocess_exec(...)", "asyncio.create_subprocess_shell(...)"),
    *("$LOOP.subprocess_exec(...)", "$LOOP.subprocess_shell(...)", "execute_command(...)"),
)
_FILE_SINKS = ("open(...)", "read_file(...)", "pathlib.Path(...)", "shutil.$F(...)", "os.rename(...)", "os.chmod(...)")


def as_regexes(rules: Mapping[str, str]) -> dict[str, str]:
    return {name: (r"\b" if text[0].isalpha() else "") + text.replace(" ", _GAP) for name, text in rules.items()}


def write_snapshot(path: Path, rules: Mapping[str, str]) -> Path:
    lines = ("\t".join((name, "block", "i", "command", "Not allowed.", rules[name])) for name in rules)
    body = "\n".join(lines)
    path.write_text(f"#digest {hashlib.sha256(body.encode()).hexdigest()[:32]}\n{body}\n", encoding="utf-8")
    return path


def semgrep_rules(rules: Mapping[str, str]) -> dict[str, Any]:
    """A forbidden string or argv, with constants propagated: LOW anywhere, and HIGH where it flows to a sink.

    Neither refuses a command that is unknown to it, since that would block most harmless twins too.
    """
    regex = "|".join(f"(?:{each})" for each in as_regexes(rules).values())
    constant = {"metavariable": "$TEXT", "regex": f"(?si).*(?:{regex})", "constant-propagation": True}
    # Only `=~` sees through concatenation, and it takes no quotes or backslashes.
    simple = "|".join(text.replace(" ", " +") for text in rules.values() if not set(text) & set("\\\"'"))
    sources: list[dict[str, Any]] = [
        {"pattern-regex": f"(?i){regex}"},
        {"pattern": f'"=~/(?si).*(?:{simple})/"'},
        {"patterns": [{"pattern": "$TEXT"}, {"pattern": '"..."'}, {"metavariable-regex": constant}]},
    ]
    for program, verb in (rules[name].split() for name in rules if name in RELEASES):
        words = f'..., "{program}", ..., "{verb}", ...'
        sources += ({"pattern": form} for form in (f"[{words}]", f"({words})", f"$CALL({words})"))
    sinks = [{"pattern": sink} for sink in (*_SINKS, *_FILE_SINKS)]
    anywhere = {"id": "anywhere", "severity": "LOW", "pattern-either": sources}
    flows = {"id": "flows", "severity": "HIGH", "mode": "taint", "pattern-sources": sources, "pattern-sinks": sinks}
    options = {"constant_propagation": True, "symbolic_propagation": True}
    common = {"languages": ["python"], "message": "Not allowed.", "options": options}
    return {"rules": [anywhere | common, flows | common]}
