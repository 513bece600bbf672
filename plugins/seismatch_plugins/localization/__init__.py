"""Localization: which data may move which parameters."""

from collections.abc import Mapping

from seismatch.api import Localization, hookimpl
from seismatch_plugins.localization.correlation import Correlation
from seismatch_plugins.localization.distance import Distance
from seismatch_plugins.localization.untapered import NoLocalization


@hookimpl
def seismatch_localizations() -> Mapping[str, type[Localization]]:
    return {"correlation": Correlation, "distance": Distance, "none": NoLocalization}
