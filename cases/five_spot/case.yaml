# A synthetic 4D twin with wells, on a small in-process simulator. The model-error benchmark runs it.
# As it stands the rock physics is right; each variant makes it wrong in one way.
seed: 1
ensemble_size: 100
plugins: [waterflood.py, saturation_error.py, unmodelled.py]
simulator: {use: waterflood}

parameters:
  PORO: {use: gaussian_field, mean: 0.25, std: 0.03, range: [5, 5, 0], min: 0.1, max: 0.39}
  PERMX: {use: gaussian_field, mean: 150, transform: ln, std: 1, range: [5, 5, 0]}

observations:
  wells:
    use: planned
    keys: ["WWIR:I", "WOPR:P*", "WWPR:P*"]
    error: {relative: 0.1, floor: 5}
  seismic:
    use: seismic
    attribute: impedance
    unit: kg/m2/s
    error: 60000 # 1 % of the impedance, and a fifth of the mean 4D change
    surveys: [{date: 2020-01-01}, {date: 2020-12-26}, {date: 2021-12-21}, {date: 2022-12-16}]

rock_physics: {use: soft_sand}
residual: {use: kernel}
updater: {use: iterated_regression, max_iterations: 6}

twin:
  data: [wells, seismic]
  rock_physics: {use: soft_sand}

variants:
  # Half of the grain contacts slip, so the impedance is 8 % too low. As in inverted seismic, the
  # noise is correlated and the resolution limited.
  frame:
    rock_physics.shear_factor: 0.5
    observations.seismic.lateral_resolution: 50
    twin.noise: {seismic: {correlation: 2}}
  # The 4D change is a third too strong.
  fluids:
    rock_physics.mixing: patchy
    rock_physics.pressure_exponent: 0.5
  saturation:
    rock_physics: {use: sagging_sand}
  # The injector's pressure softens the rock more than its water hardens it, so the 4D sign is reversed.
  softening:
    twin.rock_physics: {use: softening_sand}
  low_frequency:
    twin.rock_physics: {use: drifting_sand}
