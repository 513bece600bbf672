"""Synthetic wells, logged from a known rock physics, and writers for them."""

import numpy as np

from seismatch_plugins.rock_physics import SoftSand

TRUTH = SoftSand(coordination=13, shear_factor=0.6, clay_shear_modulus=10, shale_porosity=0.05)
UNITS = {"TVDSS": "m", "PHIE": "v/v", "VSH": "v/v", "SW": "v/v", "VP": "m/s", "VS": "m/s", "RHOB": "kg/m3"}
FOOT = 0.3048


def well(seed, truths=(TRUTH, TRUTH), size=60, level=0.0, scatter=0.0):
    """Two zones, coded 1 and 2. `level` and `scatter` are relative errors of vp."""
    rng = np.random.default_rng(seed)
    depth, zone = 2000 + 0.5 * np.arange(size), 1.0 + (np.arange(size) >= size // 2)
    porosity, shale, water = (
        rng.uniform(0.12, 0.33, size),
        rng.uniform(0, 0.6, size),
        rng.uniform(0.1, 1, size),
    )
    states = {"porosity": porosity, "net_to_gross": 1 - shale, "water_saturation": water, "depth": depth}
    upper, lower = (truth.elastic(states | {"pressure": 1e5 + 1025 * 9.81 * depth}) for truth in truths)
    vp, vs, density = (np.where(zone == 1, upper[name], lower[name]) for name in ("vp", "vs", "density"))
    vp = vp / (1 + level + scatter * rng.standard_normal(size))
    return dict(
        zip(
            [*UNITS, "ZONE"],
            (depth, porosity * (1 - shale), shale, water, vp, vs, density, zone),
            strict=True,
        )
    )


def write_csv(path, curves, units=UNITS, separator=","):
    head = [f"{name} ({units[name]})" if name in units else name for name in curves]
    rows = [
        ["" if value != value else str(value) for value in row] for row in zip(*curves.values(), strict=True)
    ]
    path.write_text("\n".join(separator.join(row) for row in [head, *rows]) + "\n", encoding="utf-8")
    return path


def write_las(path, curves, units=UNITS, **options):
    import lasio

    las = lasio.LASFile()
    las.well["WELL"].value = path.stem
    for name, values in curves.items():
        las.append_curve(name, values, unit=units.get(name, ""))
    with path.open("w", encoding="utf-8") as file:
        las.write(file, fmt="%.8f", **options)
    return path


def write_rms(path, curves, labels="1 Upper 2 Lower"):
    logs = {name: values for name, values in curves.items() if name != "TVDSS"}
    head = ["1.0", "Unknown", f"{path.stem} 100.0 200.0 25.0", str(len(logs))]
    head += [f"{name} DISC {labels}" if name == "ZONE" else f"{name} UNK lin" for name in logs]
    table = np.nan_to_num(np.column_stack([curves["TVDSS"], *logs.values()]), nan=-999)
    rows = ["100.0 200.0 " + " ".join(map(str, row)) for row in table.tolist()]
    path.write_text("\n".join(head + rows) + "\n", encoding="utf-8")
    return path


def field(folder, count=3, writer=write_csv, suffix="csv", **options):
    return [writer(folder / f"W{n}.{suffix}", well(n, **options)) for n in range(count)]
