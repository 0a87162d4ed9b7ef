"""An earlier JSON or SARIF report, whose findings are known already."""

import json
from pathlib import Path

from codescan.output.json import VERSION
from codescan.output.sarif import FINGERPRINT


def read_baseline(path: str) -> frozenset[str]:
    """The fingerprints in it. Raises ValueError, with the cause."""
    try:
        report = json.loads(Path(path).read_bytes())
        if report["version"] == "2.1.0":
            results = (result for run in report["runs"] for result in run["results"])
            return frozenset(result["partialFingerprints"][FINGERPRINT] for result in results)
        if report["version"] == VERSION:
            return frozenset(finding["fingerprint"] for finding in report["findings"])
    except OSError as error:
        raise ValueError(f"{path}: the baseline cannot be read: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{path}: a baseline must be a report from `codescan scan --format json` or `sarif`"
        ) from error
    raise ValueError(f"{path}: report version {report['version']!r} is not supported, only version {VERSION}")
