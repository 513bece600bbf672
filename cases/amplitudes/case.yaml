# Seismic as it is delivered: near and far 4D differences in time, of unknown scale, and time-shift maps.
# Everything is synthetic. Run make_data.py first, which writes the folder data.
seed: 1
ensemble_size: 100
simulator: {use: flow, deck: FIELD.DATA}

parameters:
  PORO: {use: gaussian_field, mean: deck, std: 0.02, range: [4, 4, 2], min: 0.1, max: 0.39}
  PERMX:
    use: gaussian_field
    mean: deck
    transform: ln
    std: 0.9
    range: [4, 4, 2]
    correlation: {PORO: 0.5}

observations:
  wells: {use: table, file: data/wells.csv, withhold: {after: 2022-01-01}}
  near: # every 8 ms of each trace is a datum
    use: seismic
    attribute: amplitude
    seismic_model:
      use: amplitude
      angles: [5, 10, 15]
      frequency: 30
      above: {vp: 2750, vs: 1300, density: 2350}
    polarity: increase_is_peak
    sign: monitor_minus_base
    tie: {horizon: data/top_time.gri}
    window: {top: {shift: -12}, base: {shift: 28}, quiet_shift: -120}
    surveys:
      - {date: 2021-01-01, base: 2020-01-01, file: data/near_2021.segy}
      - {date: 2022-01-01, base: 2020-01-01, file: data/near_2022.segy}
      - {date: 2023-01-01, base: 2020-01-01, file: data/near_2023.segy}
    withhold: {dates: [2023-01-01]}
  far: # a map of the RMS between two horizons
    use: seismic
    attribute: amplitude
    seismic_model:
      use: amplitude
      angles: [25, 30, 35]
      frequency: 30
      above: {vp: 2750, vs: 1300, density: 2350}
    tie: {horizon: data/top_time.gri}
    window:
      top: {shift: -12}
      base: {horizon: data/base_time.gri, shift: 12}
      statistic: rms
      of: difference
      quiet_shift: -120
    surveys:
      - {date: 2021-01-01, base: 2020-01-01, file: data/far_2021.segy}
      - {date: 2022-01-01, base: 2020-01-01, file: data/far_2022.segy}
      - {date: 2023-01-01, base: 2020-01-01, file: data/far_2023.segy}
    withhold: {dates: [2023-01-01]}
  shifts:
    use: seismic
    attribute: time_shift
    unit: ms
    sign: monitor_minus_base
    surveys: [{date: 2022-01-01, base: 2020-01-01, file: data/time_shift_2022.csv}]

# The data were made with a stiffer frame, fluids that share every pore, and a wavelet of 26 Hz.
rock_physics: {use: soft_sand, shear_factor: 0.4, mixing: patchy}

variants:
  uncorrected: {residual: none}
  wells_only:
    residual: none
    observations.near.withhold: all
    observations.far.withhold: all
    observations.shifts.withhold: all
