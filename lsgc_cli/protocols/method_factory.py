"""From a method's keys in a config to the `Method` that runs it.

This takes two stages. `resolve` validates the keys when the config is read, and imports no user's
code. `build` makes the method when work is planned or run, and does import that code.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field, StrictBool

from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.methods import grid
from lsgc_cli.methods.base import Method, NamedMethod
from lsgc_cli.methods.baselines import Baseline
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import ATOMS, STEPS, DictionarySize, Parameters, Spec
from lsgc_cli.methods.imported import Imported, Role, params_text
from lsgc_cli.methods.imported_codings import ImportedCoder, ImportedTransformer
from lsgc_cli.methods.imported_predictors import ImportedClusterer, ImportedPredictor
from lsgc_cli.methods.preprocess import Preprocessing
from lsgc_cli.methods.projection import Projection
from lsgc_cli.methods.query import Query, resolve_query
from lsgc_cli.methods.strategies import RANDOM
from lsgc_cli.methods.user_code import IMPORT_PATH
from lsgc_cli.validation import Grid, OneOrMore, validate

_Params = dict[str, Annotated[OneOrMore[Any], Field(min_length=1, max_length=1000)]]
"""The type of an estimator's `params`: one value or a list of values for each argument."""
_OnCodes = Callable[[Spec, Coding], Method]
"""A function that makes the method which solves the task from a coder's codes."""
_COMMON_KEYS = ("preprocess", "sweep", "query")
"""The keys that any method may have."""


@dataclass(frozen=True)
class MethodFactory:
    """The methods that one task admits, and the means to make them."""

    coders: Mapping[str, NamedMethod | Coding]
    """What the key `coder` can name."""
    role: Role
    """The kind of imported estimator that solves the task by itself."""
    baselines: list[type[Baseline]] = field(default_factory=list)
    """What the key `estimator` can name with one word."""
    after_coding: Parameters = field(default_factory=dict)
    """The keys that every coder gains from the task's use of its codes, such as `clusterer`."""

    def resolve(self, given: Any) -> dict[str, Any]:
        """Validate a method's keys, and return them with defaults and a list for each grid key."""
        kinds = [key for key in ("coder", "estimator") if isinstance(given, dict) and key in given]
        if len(kinds) != 1 or not isinstance(given[kinds[0]], str):
            raise InputError(
                f"write {{coder: NAME}}, with one of {', '.join(self.coders)}; or "
                "{estimator: module.Class}"
            )
        kind = kinds[0]
        name = given[kind]
        common = {key: given[key] for key in _COMMON_KEYS if key in given}
        own = {key: value for key, value in given.items() if key != kind and key not in common}
        if kind == "coder":
            resolved = self._resolve_coder(name, own)
        else:
            resolved = self._resolve_estimator(name, own)
        if "preprocess" in common:
            common["preprocess"] = validate(Preprocessing, common["preprocess"], "preprocess")
        if "query" in common:
            common["query"] = resolve_query(common["query"])
            if "sweep" in common:
                raise InputError("a method with a `query` takes no `sweep`; use `vary` instead")
        if "sweep" in common:
            _check_sweep(common["sweep"], resolved)
        return {kind: name, **resolved, **common}

    def _resolve_coder(self, name: str, keys: dict[str, Any]) -> dict[str, Any]:
        """Validate the keys of `{coder: name}`, and return its grid."""
        if name not in self.coders:
            if IMPORT_PATH.fullmatch(name) or self._baseline(name):
                raise InputError(f"write {{estimator: {name}}}")
            raise unknown_name_error("coder", name, self.coders)
        coder = self.coders[name]
        task_keys = self.after_coding if isinstance(coder, Coding) else {}
        return grid.resolve({**coder.parameters, **task_keys}, keys)

    def _resolve_estimator(self, name: str, keys: dict[str, Any]) -> dict[str, Any]:
        """Validate the keys of `{estimator: name}`, as far as that can be done without the code."""
        baseline = self._baseline(name)
        if not baseline and not IMPORT_PATH.fullmatch(name):
            if name in self.coders:
                raise InputError(f"write {{coder: {name}}}")
            raise unknown_name_error(
                "estimator", name, [*(b.name for b in self.baselines), "module.Class"]
            )
        params = validate(_Params, keys.pop("params", {}), "params")
        if baseline:
            params = baseline.defaults | params
        params = {key: _sort_values(values) for key, values in sorted(params.items())}
        resolved: dict[str, Any] = {"params": params}
        if not baseline and "semi_supervised" in keys:
            flag = keys.pop("semi_supervised")
            resolved["semi_supervised"] = validate(StrictBool, flag, "semi_supervised")
        # Which of these an imported estimator takes depends on its role, which `build` checks.
        optional = {} if baseline else {**self.after_coding, **ATOMS, **STEPS}
        for key in keys:
            if key in optional:
                continue
            if baseline and key in (*ATOMS, *STEPS, "semi_supervised"):
                raise InputError(f"{name} takes no {key!r}")
            known = ["params", "preprocess", "query", "semi_supervised", *optional]
            raise InputError(
                f"{unknown_name_error('key', key, known)} (its own arguments go under `params`)"
            )
        resolved |= grid.resolve({key: optional[key] for key in optional if key in keys}, keys)
        given_twice = params.keys() & keys.keys()
        if given_twice:
            raise InputError(f"{min(given_twice)!r} is given both as a key and under `params`")
        grid.check_point_count(params | {"steps": resolved.get("steps", [1])})
        return resolved

    def _baseline(self, name: str) -> type[Baseline] | None:
        return next((baseline for baseline in self.baselines if baseline.name == name), None)

    def build(self, resolved: dict[str, Any], defaults: Spec, on_codes: _OnCodes) -> Method:
        """Make a method from what `resolve` returned.

        `defaults` holds the config's own preprocessing and dictionary sizes, which apply unless the
        method has its own.
        """
        keys = dict(resolved)
        query = keys.pop("query", None)
        method = self._build_without_query(keys, defaults, on_codes)
        if not query:
            return method
        if method.has_dictionary and len(method.spec.sizes) > 1:
            raise InputError(
                "a method with a `query` has one dictionary size; give it `atoms`, or set "
                "dictionary.sizes to one"
            )
        if query["strategy"] != RANDOM:
            steps = query.get("preprocess", method.spec.preprocess)
            method.set_query(Query(query["strategy"], query.get("params", {}), steps))
        return method

    def _build_without_query(
        self, resolved: dict[str, Any], defaults: Spec, on_codes: _OnCodes
    ) -> Method:
        """Make a coder's method, a baseline or an imported estimator, as the keys say."""
        spec = _make_spec(resolved, defaults)
        if "coder" in resolved:
            coder = self.coders[resolved["coder"]]
            return on_codes(spec, coder) if isinstance(coder, Coding) else coder.make(spec)
        baseline = self._baseline(resolved["estimator"])
        if baseline:
            return baseline(spec)
        return self._build_imported(resolved, spec, on_codes)

    def _build_imported(self, resolved: dict[str, Any], spec: Spec, on_codes: _OnCodes) -> Method:
        """Import an estimator, and wrap it in the method that suits its role."""
        params = dict(resolved["params"])
        imported = Imported(resolved["estimator"], params)
        role = imported.role(self.role)
        self._check_keys_for_role(imported, role, resolved)
        if role is Role.CLUSTERER:
            return ImportedClusterer(spec, imported)
        if role in (Role.CLASSIFIER, Role.REGRESSOR):
            return ImportedPredictor(spec, imported, resolved.get("semi_supervised", False))
        if self.role is Role.TRANSFORMER:
            return Projection(spec, imported.identity(), imported.build)
        # The estimator takes a coder's place, so the task's keys apply, with their defaults.
        keys = _grid_keys(resolved)
        task_keys = {key: keys[key] for key in self.after_coding if key in keys}
        spec = replace(spec, grid=params | grid.resolve(self.after_coding, task_keys) | keys)
        if role is Role.TRANSFORMER:
            return on_codes(spec, ImportedTransformer(imported))
        if "n_atoms" in spec.grid:
            # This is a Coder's own name for `atoms`.
            sizes = validate(Grid[DictionarySize], spec.grid.pop("n_atoms"), "params.n_atoms")
            spec = replace(spec, sizes=sizes, sweep=None if spec.sweep == "n_atoms" else spec.sweep)
        return on_codes(spec, ImportedCoder(imported))

    def _check_keys_for_role(
        self, imported: Imported, role: Role, resolved: dict[str, Any]
    ) -> None:
        """Raise an InputError if the method has a key that an estimator of this role cannot use."""
        coder_keys = [*ATOMS, *STEPS, *self.after_coding]
        allowed = {
            Role.CODER: coder_keys,
            Role.TRANSFORMER: [*self.after_coding],
            Role.CLUSTERER: [],
            Role.CLASSIFIER: ["semi_supervised"],
            Role.REGRESSOR: ["semi_supervised"],
        }
        for key in [*coder_keys, "semi_supervised"]:
            if key in resolved and key not in allowed[role]:
                remedy = "; a subclass of lsgc_cli.Coder does" if key in ATOMS | STEPS else ""
                raise InputError(f"{imported.path} is {role.value}, which takes no {key!r}{remedy}")
        if role is Role.CODER and "atoms" in resolved and "n_atoms" in imported.params:
            raise InputError("give `atoms` or `params.n_atoms`, not both")
        if "steps" in resolved and not imported.example.can_walk():
            raise InputError(f"{imported.path} has no walk; define its `encode`, or remove `steps`")


def _check_sweep(sweep: Any, resolved: dict[str, Any]) -> None:
    """Raise an InputError unless `sweep` names one key of the method's grid, or `atoms`."""
    if isinstance(sweep, list):
        raise InputError("sweep takes one key; to report every combination of several, use `vary`")
    keys = [*resolved.get("params", ()), *resolved, *ATOMS]
    sweepable = [key for key in keys if key not in ("params", "semi_supervised")]
    if sweep not in sweepable:
        raise InputError(f"sweep: {unknown_name_error('key', sweep, sweepable)}")


def _grid_keys(resolved: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the part of a method's grid that stands outside `params`, such as `steps`."""
    others = ("coder", "estimator", "params", "semi_supervised", *ATOMS, *_COMMON_KEYS)
    return {key: values for key, values in resolved.items() if key not in others}


def _make_spec(resolved: dict[str, Any], defaults: Spec) -> Spec:
    """Return the `Spec` of a method's resolved keys."""
    sweep = resolved.get("sweep")
    return Spec(
        grid=resolved.get("params", {}) | _grid_keys(resolved),
        preprocess=resolved.get("preprocess", defaults.preprocess),
        sizes=resolved.get("atoms", defaults.sizes),
        # A result is kept for every dictionary size anyway, so that needs no sweep.
        sweep=None if sweep in ATOMS else sweep,
    )


def _sort_values(values: list[Any]) -> list[Any]:
    """Return the distinct values: first the numbers by size, and then all else by its JSON text.

    The order in which a config lists its values thus decides nothing.
    """
    distinct = {params_text(value): value for value in values}

    def sort_key(text: str) -> tuple[int, float, str]:
        value = distinct[text]
        return (0, value, text) if type(value) in (int, float) else (1, 0, text)

    return [distinct[text] for text in sorted(distinct, key=sort_key)]
