"""Every constant that shapes the smoother's answer. tests/benchmarks/accuracy varies each in turn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    history: int = 3
    """The number of latest ensembles whose runs are regressed on."""
    ageing: float = 0.6
    """The weight of an ensemble's runs, relative to the next one's."""
    tile: int = 4
    """The side in cells of a neighbourhood, whose data share the prior of their sensitivities."""
    near_width: float = 2.5
    """In cells, the width of the envelope that stays within a neighbourhood's own layers."""
    far_widths: tuple[float, ...] = (1.0, 2.5, float("inf"))
    """In zones, the widths of the envelopes that span all layers."""
    zones: int = 64
    """About how many zones the map is cut into. A zone is never smaller than a neighbourhood."""
    unexplained: float = 2.0
    """κ, the factor on the covariance of what the regression cannot explain."""
    windows: tuple[float, ...] = (4.0, 12.0, float("inf"))
    """In cells, the spacings of the windows that taper that covariance."""
    least_variance: float = 0.01
    """Combinations of data that vary less than this over the members, in units of the noise, are left out."""
    waves: int = 32
    """The number of wave features along single scalars, and of those across several."""
    wave_length: float = 1.0
    """In prior standard deviations, the typical length of the bends that they follow."""
    probes: int = 24
    """The number of members on which each axis of θ is probed."""
    determinant: bool = True
    """Whether the posterior of θ allows for how θ changes the determinant of Σ."""
    net_gain: bool = True
    """Whether that change is taken less the share that the geology undoes as it follows θ."""
    facies_rounds: int = 12
    """The rounds in which members with facies are moved towards the regressed model's fit."""
    least_relaxation: float = 0.25
    """The smallest share of the mean's move that is taken, when the steps swing to and fro."""
