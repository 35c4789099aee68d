from __future__ import annotations

import pytest

import rankcoord
from fake_agent import FakeAgent
from rankcoord import _mesh
from rankcoord._layout import Layout

MESH = rankcoord.Mesh({"pp": 2, "dp": 3, "cp": 2, "tp": 4}, {"fsdp": ["dp", "cp"]})


@pytest.mark.parametrize(
    ("asked", "whole"),
    [
        ("", "pp dp cp tp"),
        ("dp tp", "pp dp cp tp"),
        ("pp", "pp dp cp tp"),
        ("fsdp tp", "pp fsdp tp"),
        ("tp fsdp", "pp tp fsdp"),
    ],
)
def test_dimensions_keep_the_meshs_order_where_they_can(asked: str, whole: str) -> None:
    assert list(_mesh.dimensions(MESH, asked.split())) == whole.split()


@pytest.mark.parametrize("asked", ["cp cp", "fsdp cp"])
def test_no_axis_twice(asked: str) -> None:
    with pytest.raises(rankcoord.Error, match="axis cp is twice"):
        _mesh.dimensions(MESH, asked.split())


def test_meshes_come_with_the_assignment(agent: FakeAgent) -> None:
    expert = {"axes": ["pp=3", "etp=1"], "groups": {"ep_tp": ["etp"]}}
    agent.overrides["meshes"] = [{"axes": ["pp=3", "tp=1"]}, expert]
    me = rankcoord.fetch()
    assert list(me.meshes[0].axes.items()) == [("pp", 3), ("tp", 1)]
    layout = Layout(me)
    assert layout.mesh_with(["pp", "etp"]) is me.meshes[1]
    assert [layout.kind_along(me.meshes[1], axis) for axis in ("pp", "etp")] == ["pp", "ep_tp"]
    with pytest.raises(rankcoord.Error, match="has one with pp, tp; and another with pp, etp"):
        rankcoord.torch.device_mesh("tp", "etp")
