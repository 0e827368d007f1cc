"""From a method's keys in a config to the object that runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field, StrictBool

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.methods import grid
from lsgc_cli.methods.base import Family, Method
from lsgc_cli.methods.baselines import Baseline
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import ATOMS, STEPS, Parameters, Size, Spec
from lsgc_cli.methods.imported import Imported, Role, params_text
from lsgc_cli.methods.imported_codings import ImportedCoder, ImportedTransformer
from lsgc_cli.methods.predictors import ImportedClusterer, ImportedPredictor
from lsgc_cli.methods.preprocess import Steps
from lsgc_cli.methods.projection import Projection
from lsgc_cli.methods.query import Query, resolve_query
from lsgc_cli.methods.strategies import RANDOM
from lsgc_cli.methods.user_code import IMPORT_PATH
from lsgc_cli.schema import Grid, OneOrMore, validate

_Params = dict[str, Annotated[OneOrMore[Any], Field(min_length=1, max_length=1000)]]


@dataclass(frozen=True)
class Columns:
    """The methods that a task admits."""

    coders: Mapping[str, Family | Coding]
    """What `coder` can name."""
    role: Role
    """The kind of imported estimator that solves the task by itself."""
    baselines: list[type[Baseline]] = field(default_factory=list)
    after_coding: Parameters = field(default_factory=dict)
    """The keys that every coder gains from what the task does with its codes."""

    def resolve(self, given: Any) -> dict[str, Any]:
        """Validate a method's keys, and fill in its defaults. This imports no user's code."""
        kinds = [key for key in ("coder", "estimator") if isinstance(given, dict) and key in given]
        if len(kinds) != 1 or not isinstance(given[kinds[0]], str):
            raise InputError(
                f"write {{coder: NAME}}, with one of {', '.join(self.coders)}; or "
                "{estimator: module.Class}"
            )
        keys = dict(given)
        name = keys.pop(kinds[0])
        common = {key: keys.pop(key) for key in ("preprocess", "sweep", "query") if key in keys}
        resolve = self._resolve_coder if kinds == ["coder"] else self._resolve_estimator
        resolved = resolve(name, keys)
        if "preprocess" in common:
            common["preprocess"] = validate(Steps, common["preprocess"], "preprocess")
        if "query" in common:
            common["query"] = resolve_query(common["query"])
            if "sweep" in common:
                raise InputError("a method with a `query` takes no `sweep`; use `vary` instead")
        sweepable = [*resolved.get("params", ()), *resolved, *ATOMS]
        sweepable = [key for key in sweepable if key not in ("params", "semi_supervised")]
        if isinstance(common.get("sweep"), list):
            raise InputError(
                "sweep takes one key; to report every combination of several, use `vary`"
            )
        if "sweep" in common and common["sweep"] not in sweepable:
            raise InputError(f"sweep: {unknown('key', common['sweep'], sweepable)}")
        return {kinds[0]: name, **resolved, **common}

    def _resolve_coder(self, name: str, keys: dict[str, Any]) -> dict[str, Any]:
        if name not in self.coders:
            if IMPORT_PATH.fullmatch(name) or self._baseline(name):
                raise InputError(f"write {{estimator: {name}}}")
            raise unknown("coder", name, self.coders)
        after = self.after_coding if isinstance(self.coders[name], Coding) else {}
        return grid.resolve({**self.coders[name].parameters, **after}, keys)

    def _resolve_estimator(self, name: str, keys: dict[str, Any]) -> dict[str, Any]:
        baseline = self._baseline(name)
        if not baseline and not IMPORT_PATH.fullmatch(name):
            if name in self.coders:
                raise InputError(f"write {{coder: {name}}}")
            raise unknown("estimator", name, [*(b.name for b in self.baselines), "module.Class"])
        params = validate(_Params, keys.pop("params", {}), "params")
        params = (baseline.defaults if baseline else {}) | params
        resolved: dict[str, Any] = {"params": {k: _in_order(v) for k, v in sorted(params.items())}}
        if not baseline and "semi_supervised" in keys:
            flag = keys.pop("semi_supervised")
            resolved["semi_supervised"] = validate(StrictBool, flag, "semi_supervised")
        optional = {} if baseline else {**self.after_coding, **ATOMS, **STEPS}
        for key in keys.keys() - optional.keys():
            known = ["params", "preprocess", "query", "semi_supervised", *optional]
            near = unknown("key", key, known)
            if baseline and key in (*ATOMS, *STEPS, "semi_supervised"):
                raise InputError(f"{name} takes no {key!r}")
            raise InputError(f"{near} (its own arguments go under `params`)")
        resolved |= grid.resolve({key: optional[key] for key in optional if key in keys}, keys)
        if twice := resolved["params"].keys() & keys.keys():
            raise InputError(f"{min(twice)!r} is given both as a key and under `params`")
        grid.check_point_count(resolved["params"] | {"steps": resolved.get("steps", [1])})
        return resolved

    def _baseline(self, name: str) -> type[Baseline] | None:
        return next((baseline for baseline in self.baselines if baseline.name == name), None)

    def build(
        self, resolved: dict[str, Any], defaults: Spec, on_codes: Callable[[Spec, Coding], Method]
    ) -> Method:
        """`defaults` holds the config's own preprocessing and sizes."""
        keys = dict(resolved)
        query = keys.pop("query", None)
        method = self._build_learner(keys, defaults, on_codes)
        if query and method.has_dictionary and len(method.spec.sizes) > 1:
            raise InputError(
                "a method with a `query` has one dictionary size; give it `atoms`, or set "
                "dictionary.sizes to one"
            )
        if query and query["strategy"] != RANDOM:
            steps = query.get("preprocess", method.spec.preprocess)
            method.choose_by(Query(query["strategy"], query.get("params", {}), steps))
        return method

    def _build_learner(
        self, resolved: dict[str, Any], defaults: Spec, on_codes: Callable[[Spec, Coding], Method]
    ) -> Method:
        keys = dict(resolved)
        coder, estimator = keys.pop("coder", None), keys.pop("estimator", "")
        params, semi_supervised = dict(keys.pop("params", {})), keys.pop("semi_supervised", False)
        steps, sweep = keys.pop("preprocess", defaults.preprocess), keys.pop("sweep", None)
        sizes = keys.pop("atoms", None)
        # Every size is kept anyway.
        spec = Spec(
            params | keys, steps, sizes or defaults.sizes, None if sweep in ATOMS else sweep
        )
        if coder:
            family = self.coders[coder]
            return on_codes(spec, family) if isinstance(family, Coding) else family.make(spec)
        if baseline := self._baseline(estimator):
            return baseline(spec)
        imported = Imported(estimator, params)
        role = self._checked_role(imported, resolved)
        if role is Role.CLUSTERER:
            return ImportedClusterer(spec, imported)
        if role in (Role.CLASSIFIER, Role.REGRESSOR):
            return ImportedPredictor(spec, imported, semi_supervised)
        if role is self.role:
            return Projection(spec, imported.identity(), imported.build)
        after = grid.resolve(
            self.after_coding, {k: keys[k] for k in self.after_coding if k in keys}
        )
        spec = replace(spec, grid=params | after | keys)
        if role is Role.TRANSFORMER:
            return on_codes(spec, ImportedTransformer(imported))
        if "n_atoms" in spec.grid:
            # A Coder's own name for `atoms`.
            own = validate(Grid[Size], spec.grid.pop("n_atoms"), "params.n_atoms")
            spec = replace(spec, sizes=own, sweep=None if sweep == "n_atoms" else spec.sweep)
        return on_codes(spec, ImportedCoder(imported))

    def _checked_role(self, imported: Imported, resolved: dict[str, Any]) -> Role:
        role = imported.role(self.role)
        allowed = {
            Role.CODER: {*ATOMS, *STEPS, *self.after_coding},
            Role.TRANSFORMER: {*self.after_coding},
            Role.CLUSTERER: set(),
        }.get(role, {"semi_supervised"})
        for key in ({*ATOMS, *STEPS, *self.after_coding, "semi_supervised"} - allowed) & {
            *resolved
        }:
            remedy = "; a subclass of lsgc_cli.Coder does" if key in ATOMS | STEPS else ""
            raise InputError(f"{imported.path} is {role.value}, which takes no {key!r}{remedy}")
        if role is Role.CODER and "atoms" in resolved and "n_atoms" in imported.params:
            raise InputError("give `atoms` or `params.n_atoms`, not both")
        if "steps" in resolved and not imported.example.can_walk():
            raise InputError(f"{imported.path} has no walk; define its `encode`, or remove `steps`")
        return role


def _in_order(values: list[Any]) -> list[Any]:
    """Numbers by size, and then all else, so that the order of writing decides nothing."""
    distinct = {params_text(value): value for value in values}

    def rank(text: str) -> tuple[bool, float, str]:
        is_number = type(distinct[text]) in (int, float)
        return not is_number, distinct[text] if is_number else 0, text

    return [distinct[text] for text in sorted(distinct, key=rank)]
