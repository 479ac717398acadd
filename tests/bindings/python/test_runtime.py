"""Configs, plugins and the registry."""

import pickle

import pytest
from support import AFFINE, ROOT, assert_same, floats

import opdock
from opdock import BackendChoice, Config, Limits

MOCKS = opdock.prefix() / "tests/mock_plugins"


def test_the_default_config_is_the_cores(tmp_path):
    (tmp_path / "empty.yaml").write_text("{}")
    assert Config.load(tmp_path / "empty.yaml") == Config()


def test_a_config_is_read_and_pickled(tmp_path, monkeypatch):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "config.yaml").write_text(
        "{plugin_dirs: [plugins], backends: [{name: cpu, threads: 1}], optimize: false,"
        " limits: {memory: 1MiB}}"
    )
    monkeypatch.chdir(tmp_path)
    config = Config.load("config.yaml")
    assert config == Config(
        plugin_dirs=[tmp_path / "plugins"],
        backends=[BackendChoice("cpu", {"threads": "1"})],
        optimize=False,
        limits=Limits(memory=2**20),
    )
    assert pickle.loads(pickle.dumps(config)) == config
    assert opdock.Runtime("config.yaml").backends == [opdock.BackendInfo("cpu", "")]


def test_a_wrong_option_of_a_backend_is_named_with_its_line(tmp_path):
    (tmp_path / "config.yaml").write_text("backends:\n  - name: cpu\n    thraeds: 1\n")
    with pytest.raises(opdock.Error, match=r"config.yaml:3: backend 'cpu': .*'threads'"):
        opdock.Runtime(tmp_path / "config.yaml")


def test_limits_hold(save):
    model = opdock.load(
        save("g (x) => (y) { y = ConstantOfShape(x) }"), Config(limits=Limits(memory=2**20))
    )
    with pytest.raises(opdock.Error, match="memory limit"):
        model.run({"x": [2**20]})


def test_a_backend_is_chosen(save):
    model = opdock.load(save(AFFINE), backend="reference", optimize=False)
    assert model.inspect().placement == {"reference": 2}


@pytest.mark.parametrize(
    "settings",
    [
        {"plugins": MOCKS / "third_party/mock_third_party.so"},
        {"plugin_dirs": [MOCKS / "third_party"]},
    ],
)
def test_a_plugin_and_a_mapping_supply_an_op(save, tmp_path, settings):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/acme.yaml").write_text(
        "- {op: Shift, domain: com.acme, to: acme.shift, properties: {offset: {attribute: by}}}"
    )
    runtime = opdock.Runtime(mapping_dirs=tmp_path, **settings)
    assert any("acme.shift" in plugin.ops for plugin in runtime.plugins)
    model = runtime.load(save("g (x) => (y) { y = com.acme.Shift<by = 2.0>(x) }"))
    assert_same(model.run({"x": floats([1])})["y"], floats([3]))


def test_a_plugin_that_cannot_load_is_reported():
    with pytest.warns(RuntimeWarning, match="mock_wrong_abi.so did not load.*ABI"):
        runtime = opdock.Runtime(plugin_dirs=MOCKS / "wrong_abi")
    assert [plugin.path.name for plugin in runtime.plugins if plugin.error] == ["mock_wrong_abi.so"]


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"config": "missing.yaml"}, opdock.Error, "missing.yaml"),
        ({"plugins": ["missing.so"]}, opdock.Error, "missing.so"),
        ({"backend": "abacus"}, opdock.Error, "abacus"),
        ({"config": Config(backends=[BackendChoice("cpu", {"x": 1})])}, opdock.Error, "'x'"),
        ({"config": Config(limits=Limits(rank=1))}, opdock.Error, "rank"),
        ({"config": Config(backends=["cpu"])}, TypeError, "BackendChoice"),
        ({"config": Config(prefer=[1])}, TypeError, "name"),
        ({"config": {}}, TypeError, "dict"),
        ({"backend": 1}, TypeError, "name"),
        ({"threads": -1}, ValueError, "threads"),
        ({"threads": 1.5}, TypeError, "float"),
    ],
)
def test_a_wrong_setting_raises(settings, error, cause):
    with pytest.raises(error, match=cause):
        opdock.Runtime(**settings)


def test_every_op_is_described(runtime):
    ops = {op.name: op for op in runtime.ops}
    assert runtime.op("relu") == ops["relu"]
    assert ops["relu"].has_gradient
    assert "transform" in ops["relu"].families
    with pytest.raises(opdock.Error, match="relu"):
        runtime.op("rellu")


def test_the_prefix_is_an_install():
    for name in ("bin/opdock", "include/opdock/plugin.hpp", "lib/cmake/opdock/opdockConfig.cmake"):
        assert (opdock.prefix() / name).is_file()
    assert f"VERSION {opdock.__version__} " in (ROOT / "CMakeLists.txt").read_text()
