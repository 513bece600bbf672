"""Messages for plugins that use a part of the interfaces that has changed. Each gives the upgrade step."""

from typing import NoReturn

from seismatch.api.errors import InputError

GAIN_OWN = "`Gain.own` is gone: leave it out, and subtract any such term from the moves in your updater"
GAIN_RESPONSES = (
    "`Gain.responses` is gone: an updater leaves it out and uses `problem.taper.adapted_to(ensemble)`, and a "
    "taper takes the misfit from the ensemble in its own `adapted_to`"
)
FIT_REPEATED = "`fit_repeated` is gone: override `fit_survey(survey)`, and read `survey.repeat`"
LOCALIZED = (
    "`Problem.localized` is gone: call `problem.taper` in every study, since T is 1 without localization"
)
THETA = (
    "`Problem.theta` now holds only the groups' names: take their prior draws from "
    "`problem.prior.parameters[name]`, whose rows follow `problem.prior.members`"
)
TAPER_MATRIX = (
    "this updater needs the taper's values: give the taper a method `matrix(group, parameters, data)` "
    "(see seismatch.api.Taper), or name an updater that only calls `increment`"
)


class Removed:
    """A class attribute that raises InputError when an instance reads it."""

    def __init__(self, upgrade_step: str) -> None:
        self._upgrade_step = upgrade_step

    def __get__(self, instance: object, owner: type) -> "Removed":
        if instance is None:
            return self
        raise InputError(self._upgrade_step)


class ThetaNames(frozenset[str]):
    """The value of `Problem.theta`: a set, which explains itself where it is used as a mapping."""

    keys = values = items = get = Removed(THETA)

    def __getitem__(self, name: str) -> NoReturn:
        raise InputError(THETA)
