"""The check of priors."""

from collections.abc import Mapping

import numpy as np

from seismatch.api import Array, Arrays, DerivedParameter, Grid, InputError, Model, Parameter, Prior
from seismatch.forward.covariance import JointPrior
from seismatch.forward.parameters import ParameterSpace, check_new_parameter
from seismatch.store.study import HELD
from seismatch.testing.requirements import require, same

PROBES = 8  # Of each of four kinds.
STANDARD_ERRORS = 5.0


def check_prior(
    prior: Prior,
    model: Model | None = None,
    name: str = "X",
    earlier: Mapping[str, Prior] | None = None,
    members: int = 2000,
) -> None:
    """Draws so many `members`, and compares them with the mean 0, the variance 1 and `covariance()`.

    `earlier` holds the entries of `parameters:` that stand before `name`. The default model has a grid of
    12 × 10 × 3 cells.
    """
    model, parameters = model or Model(Grid.regular((12, 10, 3), (50.0, 50.0, 4.0))), dict[str, Parameter]()
    for entry, each in {**(earlier or {}), name: prior}.items():
        for parameter in (built := each.build(entry, model, dict(parameters))):
            try:
                check_new_parameter(parameter, parameters, members)
            except InputError as error:
                raise AssertionError(str(error)) from error
            parameters[parameter.name] = parameter
    require(built, "`build` must return at least one parameter")
    cells = model.grid.size if model.grid else 0
    for parameter in built:
        own = np.arange(0) if parameter.cells is None else parameter.cells
        require(
            len(np.intersect1d(own, np.arange(cells))) == len(own), "`cells` must be distinct active cells"
        )
    space = ParameterSpace(list(parameters.values()), cells, ())
    first = space.draw(0, 0)
    require(same(first, space.draw(0, 0)), "`draw` must take its random numbers from `rng` alone")
    shapes = {name: np.shape(values) for name, values in first.items() if name != HELD}
    require(
        shapes == {name: (size,) for name, size in space.sizes.items()}, "`draw` must give (size,) values"
    )
    draws = space.draw_ensemble(0, range(members))
    for each_name, values in space.by_parameter(draws).items():
        if any(parameter.name == each_name for parameter in built):
            _check_draws(parameters[each_name], values)
    for member in 0, None:
        _check_physical(space, [parameter.name for parameter in built], space.draw(0, member))
    _check_covariance(JointPrior(space, 0), draws)


def _check_draws(parameter: Parameter, draws: Array) -> None:
    name, tolerance, varies = parameter.name, STANDARD_ERRORS / np.sqrt(len(draws)), np.ptp(draws, axis=0) > 0
    require(np.isfinite(draws).all() and varies.any(), f"the draws of {name} must be finite, and must vary")
    mean, std = draws[:, varies].mean(), np.sqrt(draws[:, varies].var(axis=0, ddof=1).mean())
    require(
        abs(mean) < tolerance and abs(std - 1) < tolerance,
        f"in the Gaussian space, {name} has the mean {mean:.2f} and the std {std:.2f}, and not 0 and 1",
    )
    some = draws[:50].astype(float)
    physical = parameter.physical(some.copy())
    require(
        np.shape(physical) == some.shape and np.allclose(physical[1], parameter.physical(some[1].copy())),
        f"`physical` of {name} must map each member alike, given alone or with others",
    )
    extremes = parameter.physical(np.outer([-8.0, 8.0], np.ones(parameter.size)))
    require(np.isfinite(physical).all() and np.isfinite(extremes).all(), f"{name} must stay finite")
    if not parameter.follows and (inverse := parameter.gaussian(physical.copy())) is not None:
        back = parameter.physical(inverse)
        require(
            np.allclose(back, physical, 1e-5, 0), f"`gaussian` of {name} must be the inverse of `physical`"
        )


def _check_physical(space: ParameterSpace, names: list[str], member: Arrays) -> None:
    before = {group: values.copy() for group, values in member.items()}
    physical = space.physical(member, names)
    require(same(before, member), "`physical` must not change its argument")
    for name, values in physical.items():
        parameter = space.parameters[name]
        method = "derive" if isinstance(parameter, DerivedParameter) else "physical"
        require(
            np.size(values) == parameter.size and np.isfinite(values).all(),
            f"`{method}` of {name} must give (size,) finite values",
        )
    require(same(physical, space.physical(member, names)), "the same member must give the same values")


def _check_covariance(prior: JointPrior, draws: Arrays) -> None:
    """The variance of the draws along a vector v must be vᵀ C v.

    Other draws, as v, show correlations that C lacks, and C times noise shows those that the draws lack.
    """
    if not (groups := sorted(prior.groups)):
        return
    splits = np.cumsum([draws[group].shape[1] for group in groups])[:-1]

    def product(vectors: Array) -> Array:
        parts = dict(zip(groups, np.split(vectors.copy(), splits, axis=1), strict=True))
        found = prior.covariance_product(parts)
        require(all(found[g].shape == parts[g].shape for g in groups), "`product` must keep the shape")
        return np.hstack([found[group] for group in groups])

    joined, rng = np.hstack([draws[group] for group in groups], dtype=float), np.random.default_rng(0)
    noise = rng.standard_normal((PROBES, joined.shape[1]))
    single = noise == noise.max(axis=1, keepdims=True)
    probes, sample = np.vstack([noise, single, product(noise), joined[:PROBES]]), joined[PROBES:]
    stated = probes @ product(probes).T
    require(np.allclose(stated, stated.T, 1e-4, 1e-4 * stated.max()), "`covariance` must be symmetric")
    sampled, expected = np.mean((sample @ probes.T) ** 2, axis=0), np.diag(stated)
    worst = np.argmax(
        excess := np.abs(sampled - expected) - STANDARD_ERRORS * np.sqrt(2 / len(sample)) * expected
    )
    require(
        excess[worst] <= 1e-9,
        f"`covariance` is not that of `draw`: along one direction it gives a variance of "
        f"{expected[worst]:.3g}, and the draws have {sampled[worst]:.3g}",
    )
