"""Checks of the components that handle data: readers, error correlations and reductions."""

from dataclasses import replace

import numpy as np

from seismatch.api import (
    DataPoints,
    ErrorCorrelation,
    Grid,
    InputError,
    Model,
    ObservationReader,
    Reduction,
    SeismicData,
    SeriesData,
    Whitening,
)
from seismatch.data.reading import read_data_set
from seismatch.testing.requirements import require, same


def check_observation_reader(
    reader: ObservationReader, model: Model | None = None, synthetic: bool = False
) -> None:
    """Reads its files twice. `model` is a simulator's `describe()`. Set `synthetic` if only twins use it."""
    model = model or Model()
    data = reader.read(model, synthetic)
    require(isinstance(data, SeriesData | SeismicData), "`read` must return SeriesData or SeismicData")
    if isinstance(data, SeriesData):
        _check_series(data)
    else:
        _check_surveys(data, model)
    require(same(data, reader.read(model, synthetic)), "reading again must give the same data")
    try:
        read_data_set("data", reader, model, synthetic)
    except InputError as error:
        raise AssertionError(f"a study would refuse its data: {error}") from error


def _check_series(data: SeriesData) -> None:
    rows = len(data.keys)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
        ("times", "values", "errors", "places", "radii"), (rows,)
    )
    for name, shape in (shapes | {"positions": (rows, 3)}).items():
        given = getattr(data, name)
        require(given is None or np.shape(given) == shape, f"`{name}` must have the shape {shape}")
    require(np.asarray(data.times).dtype.kind == "M", "`times` must be numpy datetime64")
    require(data.radii is None or not (data.radii <= 0).any(), "`radii` must be above 0, or NaN")
    if data.errors_for:
        errors = data.errors_for(data.keys, np.ones(rows))
        require(np.shape(errors) == (rows,), "`errors_for` must give one error for each row")


def _check_surveys(data: SeismicData, model: Model) -> None:
    if model.grid is None:
        raise AssertionError("surveys need a grid: pass a `model` that has one")
    require(
        data.points.ndim == 3 and data.points.dtype == bool, "`points` must be booleans, (layers, ny, nx)"
    )
    shape = int(data.points.sum()), model.grid.size
    require(data.operator.shape == shape, f"`operator` must have the shape (points, cells), here {shape}")
    require((abs(data.operator) @ np.ones(shape[1]) > 0).all(), "every point must see at least one cell")
    for survey in data.surveys:
        for values in survey.values, survey.errors:
            require(
                values is None or np.shape(values) == shape[:1], "a survey needs one value for each point"
            )


def check_error_correlation(correlation: ErrorCorrelation, points: DataPoints | None = None) -> None:
    """On a few hundred `points`. By default on monthly well data, a map and a cube with cells of 50 m.

    It may refuse some of those three with InputError, but not all.
    """
    refusals, trials = [], [points] if points else _trial_points()
    for each in trials:
        try:
            first, second = correlation.whitening(each), correlation.whitening(each)
        except InputError as error:
            refusals.append(str(error))
        else:
            _check_whitening(first, second, len(each.positions))
    require(len(refusals) < len(trials), f"it refuses every kind of data: {'; '.join(refusals)}")


def _trial_points() -> list[DataPoints]:
    times = np.tile(np.arange("2020-01", "2022-01", dtype="datetime64[M]").astype("datetime64[s]"), 2)
    wells = DataPoints(
        np.repeat([[0, 0, np.nan], [400, 0, np.nan]], 24, 0), np.repeat(["WOPR:A", "WOPR:B"], 24)
    )
    grids = [Grid.regular((8, 6, layers), (50.0, 50.0, 4.0), top=2000.0) for layers in (1, 3)]
    return [replace(wells, times=times), *(DataPoints(grid.centres, ijk=grid.ijk) for grid in grids)]


def _check_whitening(whitening: Whitening, again: Whitening, size: int) -> None:
    a, b = values = np.random.default_rng(0).standard_normal((2, size))
    before, whitened = values.copy(), whitening.apply(a)
    require(np.shape(whitened) == (size,), "`apply` must give one value for each datum")
    whitening.restore(b)
    require(same(values, before), "`apply` and `restore` must not change their argument")
    require(same(whitened, again.apply(a)), "the same points must give the same whitening")
    require(np.allclose(whitening.apply(a + 2 * b), whitened + 2 * whitening.apply(b)), "it must be linear")
    require(
        np.allclose(whitening.restore(whitened), a, atol=1e-6), "`restore` must be the inverse of `apply`"
    )
    stds = np.linalg.norm([whitening.restore(unit) for unit in np.eye(size)], axis=0)
    require(
        stds.min() > 0.85 and stds.max() < 1.15,
        f"it must leave the errors' sizes alone, but scales them by {stds.min():.2f} to {stds.max():.2f}",
    )


def check_reduction(reduction: Reduction) -> None:
    """On a masked 3-D survey with white noise."""
    rng = np.random.default_rng(0)
    k, j, i = np.indices((4, 24, 20))
    points = (i - 9) ** 2 + (j - 12) ** 2 < 100
    size = int(points.sum())
    signal, errors = (50 + 10 * np.sin(i / 4) * np.cos(j / 5) + k)[points], np.full(size, 2.0)
    observed = signal + errors * rng.standard_normal(size)
    reduced = reduction.fit(points, observed.copy(), errors.copy())
    kept = reduced.apply(observed)
    require(
        kept.ndim == 1 and kept.size and kept.shape == reduced.errors.shape,
        "each coefficient needs one error",
    )
    require(np.shape(reduced.noise) == (size,), "`noise` must have one value per point")
    require(reduced.restore(kept).shape == (size,), "`restore` must give one value per point")
    a, b = rng.standard_normal((2, size))
    require(
        np.allclose(reduced.apply(a + 2 * b), reduced.apply(a) + 2 * reduced.apply(b)), "it must be linear"
    )
    whitened = [reduced.apply(errors * rng.standard_normal(size)) / reduced.errors for _ in range(200)]
    require(0.5 < np.std(whitened) < 1.2, f"noise over its errors has a std of {np.std(whitened):.2f}, not 1")
