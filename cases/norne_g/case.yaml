# The G segment of Norne: the real rate history of E-4AH, and four synthetic impedance surveys. See README.md.
seed: 1
ensemble_size: 100
plugins: [segment.py]

simulator:
  use: norne_g
  deck: ${NORNE_DECK}
  edits:
    SHARE: {keyword: WCONINJE, record: F-4H, item: 5, operation: multiply}
    AQUIFER: {keyword: MULTPV, box: [1, 12, 1, 4, 1, 3]}
    PERM_FACTOR: {keyword: PERMX, operation: multiply}
    OWC: {keyword: EQUIL, record: 2, item: 3}
    SWCR_SHIFT: {keyword: SWCR, operation: add}
    KRW: {keyword: KRW}
    SOWCR: {keyword: SOWCR}

parameters:
  PORO: {use: gaussian_field, mean: deck, std: 0.03, range: [8, 12, 0], min: 0.1, max: 0.4}
  PERMX:
    use: gaussian_field
    mean: deck
    transform: ln
    std: 0.7
    range: [8, 12, 0]
    correlation: {PORO: 0.7}
    max: 20000
  NTG:
    use: gaussian_field
    mean: deck
    std: 0.08
    range: [8, 12, 0]
    correlation: {PORO: 0.6}
    min: 0.1
    max: 1
  # F-4H also injects below the segment. This is the part that stays in it.
  SHARE: {use: uniform, min: 0.3, max: 1}
  # A factor on the pores of the four southern rows, which hold only water, for the field that was cut away.
  AQUIFER: {use: lognormal, median: 50, std: 1}
  PERM_FACTOR: {use: lognormal, median: 1.5, std: 0.6}
  OWC: {use: normal, mean: deck, std: 7}
  SWCR_SHIFT: {use: uniform, min: -0.02, max: 0.16}
  KRW: {use: uniform, min: 0.4, max: 0.9}
  SOWCR: {use: uniform, min: 0.1, max: 0.35}

observations:
  wells:
    use: history
    keys: ["WOPR:E-4AH", "WWPR:E-4AH", "WGPR:E-4AH"]
    error: {relative: 0.1, floor: 50}
    errors:
      WGPR: {relative: 0.15, floor: 10000}
  seismic:
    use: seismic
    attribute: impedance
    unit: kg/m2/s
    error: 150000
    surveys: [{date: 2001-07-16}, {date: 2003-08-12}, {date: 2004-08-16}, {date: 2006-08-16}]

# Textbook constants, apart from the overburden and the oil's gravity.
rock_physics:
  use: soft_sand
  overburden_offset: -49.6
  overburden_gradient: 0.2027
  overburden_curvature: 0.000006127
  oil_gravity: 0.8595
residual: {use: kernel}
updater: {use: iterated_regression, max_iterations: 6}

# The surveys are synthetic: the deck's rock, with scalars under which it matches the real wells, seen
# through a stiffer frame and patchy fluids.
twin:
  data: [seismic]
  truth: deck
  values: {SHARE: 0.733, AQUIFER: 65.7, PERM_FACTOR: 2.715, OWC: 2579.3, SWCR_SHIFT: 0.156, KRW: 0.509, SOWCR: 0.342}
  rock_physics:
    use: soft_sand
    coordination: 12
    mixing: patchy
    overburden_offset: -49.6
    overburden_gradient: 0.2027
    overburden_curvature: 0.000006127
    oil_gravity: 0.8595

variants:
  # Wells and surveys both come from one draw of the prior, so every error can be measured.
  twin:
    twin.truth: prior
    twin.data: [wells, seismic]
    twin.values: {}
  # The method as its authors published it.
  published:
    updater: {use: rlm_mac, max_iterations: 10}
    localization: {use: correlation}
    reduction: {use: wavelet}
    residual: {use: kernel, form: published}
