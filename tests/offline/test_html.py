"""The page in a real browser. A frame around it works its controls and reports what it sees."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from codescan.cli import main
from tests.offline.samples import STEPS, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM and os.environ.get("CI") != "true", reason="needs Chromium")

MARKUP = "</code></pre></script><img src=x onerror=document.title=1><script>document.title=2</script>&amp;"
PROBE = """<iframe src="report.html" width="1200" height="800"></iframe><pre id="seen"></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const shown = () => all(".finding").filter((node) => node.offsetHeight).map((node) => node.dataset.rule);
  const choose = (name, value) => {
    const field = page.querySelector(`[name=${name}]`);
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    const rules = shown();
    field.value = "";
    return rules;
  };
  seen.textContent = JSON.stringify({
    title: page.title, elements: all("img, script").length, totals: texts("#totals li"),
    sources: texts(".source"), resolved: texts(".resolved"), marked: texts("mark"),
    inventory: Object.fromEntries(["programs", "hosts", "paths", "tools"].map((id) => [id, texts(`#${id} code`)])),
    bars: all(".bar rect").map((node) => node.getBoundingClientRect().width),
    sideBySide: all(".panes")[0].children[0].offsetTop === all(".panes")[0].children[1].offsetTop,
    all: shown(), byText: choose("text", "NAMESPACE"), byAction: choose("action", "warn"),
    byOutcome: choose("outcome", "refused"), byBar: (all(".bar")[0].click(), shown()), address: page.location.hash,
  });
};
</script>"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    assert CHROMIUM, "CI needs Chromium on PATH"
    folder = tmp_path_factory.mktemp("page")
    steps = [*STEPS[:2], STEPS[1], f"open({MARKUP!r})\nos.system('curl https://x.example')", "search('x')"]
    memory = [{"code_action": code, "observations": ""} for code in steps]
    memory.append({"code_action": f"# {MARKUP}\nos.system('git push')", "error": "[Intutic Governance] BLOCKED: no"})
    rules = [("no-kubectl", "deny", "kubectl"), ("no-curl", "warn", "curl"), ("no-git", "ask", "git")]
    policy = "version = 1\n" + "".join(
        f'[[rules]]\nid = "{id}"\naction = "{action}"\nreason = "{MARKUP}"\ncommand = "{program}"\n'
        for id, action, program in rules
    )
    run = write(folder / '"><img src=x>.json', memory)
    main(["scan", str(run), "--policy", str(write(folder / "p.toml", policy)), "-o", str(folder / "report.html")])
    write(folder / "index.html", PROBE)
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
        flags += " --disable-component-update --dump-dom" + (" --no-sandbox" if os.geteuid() == 0 else "")
        browser = [CHROMIUM, *flags.split(), f"--user-data-dir={folder / 'profile'}"]
        dom = subprocess.check_output([*browser, f"http://127.0.0.1:{server.server_port}/"], text=True, timeout=120)
        server.shutdown()
    return {"requested": requested, **json.loads(html.unescape(re.search('id="seen">(.*?)</pre>', dom)[1]))}


def test_markup_stays_text(seen):
    assert (seen["title"], seen["elements"]) == ("codescan report", 1)
    assert f"# {MARKUP}\nos.system('git push')" in seen["sources"]


def test_the_page_asks_for_nothing_else(seen):
    assert set(seen["requested"]) - {"/favicon.ico"} == {"/", "/report.html"}


def test_totals_chart_and_inventory(seen):
    assert seen["totals"][:4] == ["6scanned", "2denied", "1to be approved", "1with a warning"]
    assert seen["bars"] == pytest.approx([seen["bars"][0], *[seen["bars"][0] / 2] * 2], abs=1)
    assert seen["bars"][0] > 100
    assert seen["inventory"] == {
        "programs": ["kubectl", "curl"],
        "hosts": ["x.example"],
        "paths": [MARKUP],
        "tools": ["search"],
    }


def test_source_is_beside_its_resolved_view(seen):
    assert (seen["marked"][0], seen["resolved"][0]) == (STEPS[1], "os.system('kubectl delete namespace prod')")
    assert seen["sideBySide"]


def test_filters(seen):
    assert seen["all"] == ["no-kubectl", "no-git", "no-curl"]
    assert (seen["byText"], seen["byAction"], seen["byOutcome"]) == (["no-kubectl"], ["no-curl"], ["no-git"])
    assert (seen["byBar"], seen["address"]) == (["no-kubectl"], "#rule=no-kubectl")
