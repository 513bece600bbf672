# A synthetic field, observed through one function and simulated with another. figure.py draws the outcome.
seed: 1
ensemble_size: 100
plugins: [cellwise.py]
simulator: {use: cellwise, function: biased}

parameters:
  # Both functions are even, so a mean of 0 would lose the sign.
  X: {use: gaussian_field, mean: 3, std: 1, range: [10, 10, 0]}

observations:
  cells:
    use: seismic
    attribute: response
    error: {relative: 0.1}
    surveys: [{date: 2020-01-01}]

residual: {use: kernel}
updater: {use: iterated_regression, max_iterations: 6}

twin:
  data: [cells]
  simulator: {use: cellwise, function: reference}

variants:
  uncorrected: {residual: {use: none}}
  right_simulator: {simulator.function: reference}
