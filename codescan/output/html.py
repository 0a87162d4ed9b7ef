"""One page that needs nothing else. Every piece of scanned text goes through `_text`, and the page may run no other
script than its own.
"""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from typing import TextIO

from codescan.output.model import INVENTORY_KINDS, Entry, Excerpt, Group, Groups, Results
from codescan.output.wording import OUTCOMES, count_of, place_of, visible_lines, what_happened, what_was_scanned
from codescan.printable import visible
from codescan.transcripts.model import Problem

OPEN_FINDINGS = 25
"""The rest start folded."""

SHOWN_NAMES = 500


class Writer:
    def __init__(self) -> None:
        self._groups = Groups()

    def add(self, entry: Entry) -> None:
        self._groups.add(entry)

    def write(self, results: Results, out: TextIO) -> None:
        style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
        allowed = f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
        out.write(
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{allowed}">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>codescan report</title><style>{style}</style></head><body><main>\n"
        )
        for part in self._body(results):
            out.write(part.encode("ascii", "xmlcharrefreplace").decode() + "\n")
        out.write(f"</main><script>{script}</script></body></html>\n")

    def _body(self, results: Results) -> Iterator[str]:
        groups = self._groups.strictest_first()
        yield f"<header><h1>codescan report</h1><p>{_text(what_was_scanned(results))}.</p></header>"
        yield _totals(results)
        yield _file_list("Could not be read", results.problems, results.summary.problems, "problems")
        if groups:
            yield f'<section id="chart"><h2>Findings by rule</h2>{self._chart()}</section>'
        yield '<section id="inventory"><h2>What the agents used</h2><div class="columns">'
        yield from (_inventory(kind, results.used(kind)) for kind in INVENTORY_KINDS)
        yield '</div></section><section id="findings"><h2>Findings</h2>'
        yield _filters(groups) if groups else '<p class="quiet">No findings.</p>'
        yield from (_finding(group, is_open=index < OPEN_FINDINGS) for index, group in enumerate(groups))
        if self._groups.left_out:
            yield f'<p class="quiet">Not shown: {count_of(self._groups.left_out, "more finding")}.</p>'
        yield "</section>"
        yield _file_list("Files without code", results.without_code, results.summary.files_without_code, "skipped")

    def _chart(self) -> str:
        rules = self._groups.by_rule.most_common()
        return "".join(
            f'<button class="bar {action}" data-rule="{_text(rule)}" title="Show only this rule">'
            f'<span>{_text(rule)}</span><span class="badge">{action}</span><svg aria-hidden="true">'
            f'<rect width="{max(100 * count / rules[0][1], 0.5):.1f}%" height="100%" rx="3"/></svg>'
            f"<b>{count:,}</b></button>"
            for (rule, action), count in rules
        )


def _text(text: str) -> str:
    return escape(visible(text))


def _code(text: str) -> str:
    return escape("\n".join(visible_lines(text)))


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _totals(results: Results) -> str:
    summary = results.summary
    totals = [
        (summary.scanned, "scanned", ""),
        (summary.denied, "denied", "deny"),
        (summary.asked, "to be approved", "ask"),
        (summary.warned, "with a warning", "warn"),
        (summary.unresolved, "unresolved", ""),
        (summary.not_analysed, "not analysed", ""),
    ]
    totals += [(summary.past_text_match, "past the text match", "deny")] if results.snapshot else []
    totals += [(summary.in_baseline, "findings in the baseline", "")] if summary.in_baseline else []
    cards = (f'<li class="{tone if count else "none"}"><b>{count:,}</b>{label}</li>' for count, label, tone in totals)
    return f'<ul id="totals">{"".join(cards)}</ul>'


def _inventory(kind: str, names: list[tuple[str, int]]) -> str:
    rows = [f"<li><code>{_text(name)}</code><span>{count:,}</span></li>" for name, count in names[:SHOWN_NAMES]]
    if len(names) > SHOWN_NAMES or not names:
        rows.append(f'<li class="quiet">{f"and {len(names) - SHOWN_NAMES:,} more" if names else "None"}</li>')
    heading = f"<h3>{kind.capitalize()} <span>{len(names):,}</span></h3>"
    return f'<div class="card" id="{kind}">{heading}<ul tabindex="0">{"".join(rows)}</ul></div>'


def _file_list(title: str, problems: list[Problem], count: int, name: str) -> str:
    if not count:
        return ""
    rows = "".join(f"<li>{_text(str(problem))}</li>" for problem in problems[:SHOWN_NAMES])
    return f'<details class="card" id="{name}"><summary>{title}: {count:,}</summary><ul>{rows}</ul></details>'


def _filters(groups: list[Group]) -> str:
    actions = dict.fromkeys(str(group.first.action) for group in groups)
    rules = sorted({group.first.rule for group in groups})
    outcomes = [outcome for outcome in OUTCOMES if any(group.outcomes[outcome] for group in groups)]
    return (
        '<form id="filters"><input type="search" name="text" placeholder="Search code, commands and files" '
        f'aria-label="Search">{_select("action", actions)}{_select("rule", rules)}{_select("outcome", outcomes)}'
        '<output id="shown"></output></form>'
    )


def _select(name: str, values: Iterable[str]) -> str:
    options = "".join(f"<option>{_text(value)}</option>" for value in values)
    return f'<select name="{name}" aria-label="{name}"><option value="">Any {name}</option>{options}</select>'


def _finding(group: Group, *, is_open: bool) -> str:
    entry = group.first
    outcomes = " ".join(outcome for outcome in group.outcomes if outcome)
    times = f'<span class="times">{group.count:,} times</span>' if group.count > 1 else ""
    more = f" and {group.count - len(group.places):,} more" if group.count > len(group.places) else ""
    return (
        f'<details class="card finding {entry.action}" data-action="{entry.action}" data-rule="{_text(entry.rule)}" '
        f'data-outcome="{outcomes}"{" open" * is_open}><summary><span class="badge">{entry.action}</span>'
        f'<b>{_text(entry.rule)}</b><code class="message">{_text(entry.message)}</code>{times}</summary>'
        f"<p>{_text(entry.reason)} <b>{_text(' '.join(what_happened(group)))}</b></p>{_panes(entry)}"
        f'<p class="quiet">{_text(", ".join(group.places))}{more}</p></details>'
    )


def _panes(entry: Entry) -> str:
    if not (excerpt := entry.excerpt):
        return ""
    source = f"{_code(excerpt.before)}<mark>{_code(excerpt.marked)}</mark>{_code(excerpt.after)}"
    panes = _pane(f"Source: {_text(place_of(entry))}", "source", source, excerpt)
    if entry.resolved is not None:
        written = (excerpt.before + excerpt.marked + excerpt.after).split("\n")
        lines = (_code(line) if line in written else f"<ins>{_code(line)}</ins>" for line in entry.resolved.split("\n"))
        panes += _pane("Resolved", "resolved", "\n".join(lines), excerpt)
    return f'<div class="panes">{panes}</div>'


def _pane(caption: str, name: str, markup: str, excerpt: Excerpt) -> str:
    numbers = "\n".join(str(excerpt.line + index) for index in range(markup.count("\n") + 1))
    # A browser drops a line break that directly follows `<pre>`, but not one inside `<code>`.
    return (
        f'<figure><figcaption>{caption}</figcaption><div class="listing"><pre aria-hidden="true">{numbers}</pre>'
        f'<pre class="{name}" tabindex="0"><code>{markup}</code></pre></div></figure>'
    )
