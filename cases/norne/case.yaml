# The whole Norne field, with its real well history and four synthetic impedance surveys. See README.md.
seed: 1
ensemble_size: 100

simulator:
  use: flow
  deck: ${NORNE_DECK}
  # The deck lays barriers over its MULTZ array. In the six uncertain layers the fields replace them.
  overwritten: {MULTZ: field}
  edits:
    OWC_1: {keyword: EQUIL, record: 1, item: 3}
    OWC_2: {keyword: EQUIL, record: 2, item: 3}
    OWC_3: {keyword: EQUIL, record: 3, item: 3}
    OWC_4: {keyword: EQUIL, record: 4, item: 3}
    OWC_5: {keyword: EQUIL, record: 5, item: 3}
    MULTREGT_17_13: {keyword: MULTREGT, record: [17, 13]}
    MULTREGT_18_14: {keyword: MULTREGT, record: [18, 14]}
    MULTREGT_19_15: {keyword: MULTREGT, record: [19, 15]}
    # The deck has hysteresis, so each end point is set for drainage and for imbibition.
    KRW_GARN:
      - {keyword: KRW, box: [1, 46, 1, 112, 1, 4]}
      - {keyword: IKRW, box: [1, 46, 1, 112, 1, 4]}
    KRW_ILE:
      - {keyword: KRW, box: [1, 46, 1, 112, 5, 11]}
      - {keyword: IKRW, box: [1, 46, 1, 112, 5, 11]}
    KRW_TOFTE:
      - {keyword: KRW, box: [1, 46, 1, 112, 12, 18]}
      - {keyword: IKRW, box: [1, 46, 1, 112, 12, 18]}
    KRW_TILJE:
      - {keyword: KRW, box: [1, 46, 1, 112, 19, 22]}
      - {keyword: IKRW, box: [1, 46, 1, 112, 19, 22]}
    KRG_GARN:
      - {keyword: KRG, box: [1, 46, 1, 112, 1, 4]}
      - {keyword: IKRG, box: [1, 46, 1, 112, 1, 4]}
    KRG_ILE:
      - {keyword: KRG, box: [1, 46, 1, 112, 5, 11]}
      - {keyword: IKRG, box: [1, 46, 1, 112, 5, 11]}
    KRG_TOFTE:
      - {keyword: KRG, box: [1, 46, 1, 112, 12, 18]}
      - {keyword: IKRG, box: [1, 46, 1, 112, 12, 18]}
    KRG_TILJE:
      - {keyword: KRG, box: [1, 46, 1, 112, 19, 22]}
      - {keyword: IKRG, box: [1, 46, 1, 112, 19, 22]}
    FAULT_E_01: {keyword: MULTFLT, record: E_01}
    FAULT_E_01_F3: {keyword: MULTFLT, record: E_01_F3}
    FAULT_DE_1: {keyword: MULTFLT, record: DE_1}
    FAULT_DE_1_LTo: {keyword: MULTFLT, record: DE_1_LTo}
    FAULT_DE_B3: {keyword: MULTFLT, record: DE_B3}
    FAULT_DE_2: {keyword: MULTFLT, record: DE_2}
    FAULT_DE_0: {keyword: MULTFLT, record: DE_0}
    FAULT_BC: {keyword: MULTFLT, record: BC}
    FAULT_CD: {keyword: MULTFLT, record: CD}
    FAULT_CD_To: {keyword: MULTFLT, record: CD_To}
    FAULT_CD_B3: {keyword: MULTFLT, record: CD_B3}
    FAULT_CD_0: {keyword: MULTFLT, record: CD_0}
    FAULT_CD_1: {keyword: MULTFLT, record: CD_1}
    FAULT_C_01: {keyword: MULTFLT, record: C_01}
    FAULT_C_01_Ti: {keyword: MULTFLT, record: C_01_Ti}
    FAULT_C_08: {keyword: MULTFLT, record: C_08}
    FAULT_C_08_Ile: {keyword: MULTFLT, record: C_08_Ile}
    FAULT_C_08_S: {keyword: MULTFLT, record: C_08_S}
    FAULT_C_08_Ti: {keyword: MULTFLT, record: C_08_Ti}
    FAULT_C_08_S_Ti: {keyword: MULTFLT, record: C_08_S_Ti}
    FAULT_C_09: {keyword: MULTFLT, record: C_09}
    FAULT_C_02: {keyword: MULTFLT, record: C_02}
    FAULT_C_04: {keyword: MULTFLT, record: C_04}
    FAULT_C_05: {keyword: MULTFLT, record: C_05}
    FAULT_C_06: {keyword: MULTFLT, record: C_06}
    FAULT_C_10: {keyword: MULTFLT, record: C_10}
    FAULT_C_12: {keyword: MULTFLT, record: C_12}
    FAULT_C_20: {keyword: MULTFLT, record: C_20}
    FAULT_C_20_LTo: {keyword: MULTFLT, record: C_20_LTo}
    FAULT_C_21: {keyword: MULTFLT, record: C_21}
    FAULT_C_21_Ti: {keyword: MULTFLT, record: C_21_Ti}
    FAULT_C_22: {keyword: MULTFLT, record: C_22}
    FAULT_C_23: {keyword: MULTFLT, record: C_23}
    FAULT_C_24: {keyword: MULTFLT, record: C_24}
    FAULT_C_25: {keyword: MULTFLT, record: C_25}
    FAULT_C_26: {keyword: MULTFLT, record: C_26}
    FAULT_C_26N: {keyword: MULTFLT, record: C_26N}
    FAULT_C_27: {keyword: MULTFLT, record: C_27}
    FAULT_C_28: {keyword: MULTFLT, record: C_28}
    FAULT_C_29: {keyword: MULTFLT, record: C_29}
    FAULT_DI: {keyword: MULTFLT, record: DI}
    FAULT_DI_S: {keyword: MULTFLT, record: DI_S}
    FAULT_D_05: {keyword: MULTFLT, record: D_05}
    FAULT_EF: {keyword: MULTFLT, record: EF}
    FAULT_GH: {keyword: MULTFLT, record: GH}
    FAULT_G_01: {keyword: MULTFLT, record: G_01}
    FAULT_G_02: {keyword: MULTFLT, record: G_02}
    FAULT_G_03: {keyword: MULTFLT, record: G_03}
    FAULT_G_05: {keyword: MULTFLT, record: G_05}
    FAULT_G_07: {keyword: MULTFLT, record: G_07}
    FAULT_G_08: {keyword: MULTFLT, record: G_08}
    FAULT_G_09: {keyword: MULTFLT, record: G_09}
    FAULT_G_13: {keyword: MULTFLT, record: G_13}

parameters:
  # Layers are independent. The deck derives PERMY and PERMZ from PERMX.
  PORO: {use: gaussian_field, mean: deck, std: 0.05, range: [26, 26, 0], min: 0.1, max: 0.4}
  PERMX:
    use: gaussian_field
    mean: deck
    transform: ln
    std: 1
    range: [26, 26, 0]
    correlation: {PORO: 0.7}
    min: 1.105  # e^0.1
    max: 22026  # e^10
  NTG:
    use: gaussian_field
    mean: deck
    std: 0.1
    range: [26, 26, 0]
    correlation: {PORO: 0.6}
    min: 0.01
    max: 1
  MULTZ_1_11_12:
    use: gaussian_field
    keyword: MULTZ
    layers: [1, 11, 12]
    mean: 0.01
    transform: log10
    std: 0.5
    range: [26, 26, 0]
    min: 0.0001
    max: 1
  MULTZ_8:
    use: gaussian_field
    keyword: MULTZ
    layers: [8]
    mean: 0.05
    transform: log10
    std: 0.5
    range: [26, 26, 0]
    min: 0.0001
    max: 1
  MULTZ_15_18:
    use: gaussian_field
    keyword: MULTZ
    layers: [15, 18]
    mean: 0.01
    transform: log10
    std: 1
    range: [26, 26, 0]
    min: 0.0001
    max: 1

  # Oil-water contacts: the deck's, ± 10 m.
  OWC_1: {use: uniform, min: 2682, max: 2702}
  OWC_2: {use: uniform, min: 2575.5, max: 2595.5}
  OWC_3: {use: uniform, min: 2608, max: 2628}
  OWC_4: {use: uniform, min: 2390, max: 2410}
  OWC_5: {use: uniform, min: 2683.3, max: 2703.3}

  # End points by formation: 0.8 to 1.5 times the table's 0.5 for water, 0.8 to 1 times its 0.95 for gas.
  KRW_GARN: {use: uniform, min: 0.4, max: 0.75}
  KRW_ILE: {use: uniform, min: 0.4, max: 0.75}
  KRW_TOFTE: {use: uniform, min: 0.4, max: 0.75}
  KRW_TILJE: {use: uniform, min: 0.4, max: 0.75}
  KRG_GARN: {use: uniform, min: 0.76, max: 0.95}
  KRG_ILE: {use: uniform, min: 0.76, max: 0.95}
  KRG_TOFTE: {use: uniform, min: 0.76, max: 0.95}
  KRG_TILJE: {use: uniform, min: 0.76, max: 0.95}

  # Multipliers. A std of 1.151 in the natural log is 0.5 in log10.
  MULTREGT_17_13: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 1}
  MULTREGT_18_14: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 1}
  MULTREGT_19_15: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 1}
  FAULT_E_01: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_E_01_F3: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DE_1: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DE_1_LTo: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DE_B3: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DE_2: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DE_0: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_BC: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_CD: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_CD_To: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_CD_B3: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_CD_0: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_CD_1: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_01: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_01_Ti: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_08: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_08_Ile: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_08_S: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_08_Ti: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_08_S_Ti: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_09: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_02: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_04: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_05: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_06: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_10: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_12: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_20: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_20_LTo: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_21: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_21_Ti: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_22: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_23: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_24: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_25: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_26: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_26N: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_27: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_28: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_C_29: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DI: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_DI_S: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_D_05: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_EF: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_GH: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_01: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_02: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_03: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_05: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_07: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_08: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_09: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}
  FAULT_G_13: {use: lognormal, median: deck, std: 1.151, min: 0.00001, max: 100}

observations:
  wells:
    use: history
    keys: ["WOPR:*", "WGPR:*", "WWPR:*"]
    min_days_apart: 2
    error: {relative: 0.1, floor: 100}
    errors:
      WGPR: {relative: 0.1, floor: 20000}
  seismic:
    use: seismic
    attribute: impedance
    unit: kg/m2/s
    error: 100000
    surveys: [{date: 2001-07-16}, {date: 2003-08-12}, {date: 2004-08-16}, {date: 2006-08-16}]

# Textbook constants, apart from the overburden and the fluids' gravities.
rock_physics:
  use: soft_sand
  overburden_offset: -49.6
  overburden_gradient: 0.2027
  overburden_curvature: 0.000006127
  oil_gravity: 0.8595
  gas_gravity: 0.7
residual: {use: kernel}
updater: {use: iterated_regression, max_iterations: 6}

# The surveys are synthetic: the deck as it stands, seen through a stiffer frame and patchy fluids.
twin:
  data: [seismic]
  truth: deck
  rock_physics:
    use: soft_sand
    coordination: 12
    mixing: patchy
    overburden_offset: -49.6
    overburden_gradient: 0.2027
    overburden_curvature: 0.000006127
    oil_gravity: 0.8595
    gas_gravity: 0.7

variants:
  # The method as its authors published it.
  published:
    updater: {use: rlm_mac, max_iterations: 10}
    localization: {use: correlation}
    reduction: {use: wavelet}
    residual: {use: kernel, form: published}
