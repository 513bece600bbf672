# A synthetic twin on OPM Flow: wells and 4D impedance, matched with rock physics that is wrong on purpose.
seed: 1
ensemble_size: 60
simulator: {use: flow, deck: QUICKSTART.DATA}

parameters:
  PORO: {use: gaussian_field, mean: deck, std: 0.03, range: [4, 4, 2], min: 0.1, max: 0.39}
  PERMX:
    use: gaussian_field
    mean: deck
    transform: ln
    std: 0.8
    range: [4, 4, 2]
    correlation: {PORO: 0.5}

observations:
  wells:
    use: planned # keys and dates only: the twin makes the values
    keys: ["WOPR:P*", "WWPR:P*", "WBHP:I"]
    error: {relative: 0.08, floor: 5}
    errors: {WBHP: {absolute: 4}}
    withhold: {after: 2022-07-01} # scored, and never assimilated
  seismic:
    use: seismic
    attribute: impedance
    unit: kg/m2/s
    error: 60000
    surveys: [{date: 2020-01-01}, {date: 2021-01-01}, {date: 2022-01-01}, {date: 2023-01-01}]
    withhold: {dates: [2023-01-01]}

# The frame is too soft, and the fluids are mixed the wrong way.
rock_physics: {use: soft_sand, shear_factor: 0.4, mixing: patchy}
residual: {use: kernel}
updater: {use: iterated_regression, max_iterations: 5}

twin:
  data: [wells, seismic]
  rock_physics: {use: soft_sand}

variants:
  uncorrected: {residual: {use: none}}
