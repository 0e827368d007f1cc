from importlib.util import find_spec
from pathlib import Path

import pytest

from lsgc_cli import yaml_file
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.plan import make_plan

HEAD = "task: classification\ndataset: digit\nlabels_per_class: 5\n"
SC = HEAD + "methods: {m: {coder: sc}}\n"
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, *overrides):
        Path("c.yaml").write_text(text, encoding="utf-8")
        return Config.load(Path("c.yaml"), overrides)

    return read


def keys(config):
    return {unit.key for unit in make_plan(config, config.dataset.load(Path())).units}


def test_an_exponent_is_the_same_number_as_its_decimal(load):
    assert keys(load(SC, "methods.m.lambda=[1e-3]")) == keys(load(SC, "methods.m.lambda=0.001"))


@pytest.mark.parametrize(("text", "minutes"), [("12:00:00", 720), ("1-00:00:01", 1441), (90, 90)])
def test_a_time_limit_is_read_as_meant(load, text, minutes):
    assert load(f"{SC}slurm:\n  time: {text}\n").slurm.time == minutes


def test_a_mark_and_windows_line_ends_change_nothing(load):
    assert load("\ufeff" + SC.replace("\n", "\r\n")) == load(SC)


def test_the_resolved_config_reads_back_the_same(load):
    names = ("no", "1e-3", "None", "a.b", "12:00:00")
    config = load(HEAD + "methods:\n" + "".join(f"  {name}: {{coder: llc}}\n" for name in names))
    assert tuple(config.task.methods) == names
    assert load(yaml_file.dump(config.resolved(Path()))) == config


def test_an_override_reaches_a_dotted_name_and_spares_its_alias(load):
    config = load(HEAD + "methods: {a.b: &x {coder: llc}, c: *x}", "methods.a.b.neighbors=[9, 2]")
    assert [method["neighbors"] for method in config.task.methods.values()] == [[2, 9], [5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SC + "seeds: 1\nseeds: 2\n", "line 6: the key 'seeds' is given twice"),
        (HEAD + "methods: {m: {coder: llc, neighbours: 3}}", "did you mean 'neighbors'?"),
        (SC + "seed: 3\n", "did you mean 'seeds'?"),
        (SC + "seeds: 0\n", "seeds: Input should be greater"),
        (SC.replace("digit", "digits"), "did you mean 'digit'?"),
        (SC.replace("sc}", "lcc, steps: 3}"), "takes no 'steps'"),
        (SC.replace("sc}", "llc, neighbors: 5000}"), "no grid point that can exist"),
        (SC.replace("class: 5", "class: 560"), "class '0' has 554"),
        (SC + "labels: 50\n", "not both"),
        (SC.replace("_per_class: 5", ": 9000"), "9000 of 5620 labelled rows"),
        (SC.replace("_per_class: 5", ": 1.5"), "a share of the rows below 1"),
        (SC + "metrics: [eror]\n", "did you mean 'error'?"),
        (SC.replace("sc}", "sc, sweep: lamda}"), "sweep: unknown key 'lamda'; did you mean"),
        (SC.replace("sc}", "sc, preprocess: tfid}"), "did you mean 'tfidf'?"),
        (SC.replace("digit", "synthetic") + "preprocess: tfidf", "tfidf needs counts"),
        (SC + "save_predictions: true\nseeds: 20000\n", "lines are over the limit"),
        (HEAD, "'methods' is required"),
        ("task: [", "not valid YAML"),
        ("", "expected keys"),
        (SC + "name: ../up\n", "folder's name"),
        (SC + "slurm: {partition: 'a; rm x'}\n", "slurm.partition"),
        (SC + "dictionary: {sizes: [100000]}\n", "8192 atoms"),
        (SC + "seeds: 100000000\n", "100,000 units"),
        (SC + "#" * 200_000, "200,000 characters"),
        ("a: " + "[" * 5000, "20 levels"),
        (BOMB, "aliases expand"),
        ("a: &a [*a]", "aliases expand"),
    ],
    ids=lambda text: text[-30:],
)
def test_bad_input_is_named_in_one_line_before_any_work(load, lsgc, text, message):
    Path("c.yaml").write_text(text)
    printed = lsgc("run", "c.yaml", status=2).stderr
    assert message in printed and "c.yaml" in printed and printed.count("\n") == 1
    assert not Path("results").exists()


@pytest.mark.extra
def test_every_shipped_config_plans_on_its_data(lsgc, root, data_dir, tmp_path, need, monkeypatch):
    need(find_spec("graphlearning") and find_spec("torch"), "needs torch and the extra `peers`")
    configs = {path: Config.load(path) for path in sorted((root / "configs").rglob("*.yaml"))}
    assert len({config.title for config in configs.values()}) == len(configs)
    paths = list(configs)
    loaded, load = {}, DatasetSpec.load

    def load_once(spec, *arguments):
        if repr(spec) not in loaded:
            loaded[repr(spec)] = load(spec.model_copy(update={"embed": None}), *arguments)
        return loaded[repr(spec)]

    monkeypatch.setattr(DatasetSpec, "load", load_once)
    output = lsgc("run", *paths, "--dry-run", "--data-dir", data_dir, "--results", tmp_path).stdout
    assert output.count("0 stored") == len(paths) + 2 * 19 + 7 + 11 + 2
    assert not list(tmp_path.iterdir())


def test_text_stays_as_typed(load):
    dataset = "dataset: {path: 1.50, label: True, blank: 00, ignore: [010, NULL, 1e3]}"
    config = load(SC.replace("dataset: digit", dataset) + "name: 1.10\n", "slurm.account=2024_017")
    assert (config.name, config.slurm.account) == ("1.10", "2024_017")
    spec = config.dataset
    assert (spec.path.name, spec.label, spec.blank) == ("1.50", "True", ["00"])
    assert spec.ignore == ["010", "NULL", "1e3"]
    assert load(yaml_file.dump(config.resolved(Path()))) == config
    assert load(SC + "slurm: {partition: null}").slurm.partition is None
    assert load(SC + "slurm: {options: {wckey: 007}}").slurm.options == {"wckey": "007"}
