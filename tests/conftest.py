"""Fixtures for tests that really run something. Slow imports wait until a test needs them."""

import os
import sys

import pytest

from tests.support.snapshot import write_snapshot
from tests.support.stand_ins import StandIns


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder, with an empty HOME beside it, and no Intutic settings, installed gate or proxy."""
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")
    for name in list(os.environ):
        if name.startswith(("INTUTIC_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    yield tmp_path / "work"
    if gates := sys.modules.get("intutic_clawde.gate"):
        gates.install(None)


@pytest.fixture
def stand_ins(scratch, tmp_path, monkeypatch):
    """`kubectl` is there already. `add` makes more."""
    programs = StandIns(tmp_path / "bin").add("kubectl")
    monkeypatch.setenv("PATH", f"{programs.folder}{os.pathsep}{os.environ['PATH']}")
    return programs


@pytest.fixture
def control_plane(scratch):
    from tests.support.control_plane import ControlPlane

    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def make_gate(scratch, tmp_path, monkeypatch):
    """Makes a real Gate from snapshot lines (see `support.snapshot.rule`), a client if any, and GateConfig fields."""
    from intutic_clawde.gate import Gate, GateConfig

    def make(*lines, client=None, **config):
        if lines:
            monkeypatch.setenv("INTUTIC_SNAPSHOT_RULES", str(write_snapshot(tmp_path / "snapshot.rules", *lines)))
        gate = Gate(GateConfig(**config), client)
        assert gate.snapshot().state in ("ok", "empty") if lines else gate.snapshot().state == "absent"
        return gate

    return make
