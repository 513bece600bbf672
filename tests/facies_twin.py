"""A synthetic waterflood on Flow whose three facies set porosity, permeability and the saturation tables."""

import re

from support import ROOT

PROPORTIONS = {"shale": 0.35, "silt": 0.25, "sand": 0.4}
TIGHT = "0.35 0 1 0\n 0.5 0.05 0.35 0\n 0.65 0.2 0.06 0\n 0.75 0.35 0 0\n 1.0 1 0 0 /\n"
TIGHT_GAS = "0 0 1 0\n 0.05 0 0.8 0\n 0.3 0.12 0.2 0\n 0.65 0.8 0 0 /\n"


def write_deck(folder):
    """The quickstart's five-spot, with a second saturation table, and no SATNUM of its own."""
    text = (ROOT / "cases/quickstart/QUICKSTART.DATA").read_text()
    text = text.replace("TABDIMS\n/", "TABDIMS\n 2 /").replace("SGOF\n", TIGHT + "SGOF\n")
    text = re.sub(r"(?m)^PVTW", TIGHT_GAS + "PVTW", text)
    (deck := folder / "FACIES.DATA").write_text(text)
    return deck


def facies_prior(**more_properties):
    def varying(mean, std, **more):
        return {"mean": mean, "std": std, "range": [4, 4, 0], **more}

    return {
        "use": "plurigaussian",
        "proportions": PROPORTIONS,
        "fields": [{"range": [6, 2.5, 1], "angle": 30}, {"range": [4, 4, 1]}],
        "rule": [["shale", "silt"], "sand"],
        "properties": {
            "PORO": {"shale": 0.1, "silt": 0.18, "sand": varying(0.28, 0.015, max=0.36)},
            "PERMX": {
                "shale": 15,
                "silt": 80,
                "sand": varying(500, 0.3, transform="ln", correlation={"PORO": 0.7}),
            },
            **more_properties,
        },
    }


def flow_case(folder, members, seed=0):
    facies = facies_prior(SATNUM={"shale": 2, "silt": 2, "sand": 1})
    surveys = [{"date": f"{year}-01-01"} for year in (2020, 2021, 2023)]
    rocks = {"use": "by_region", "region": "satnum", "regions": {1: "soft_sand", 2: "stiff_sand"}}
    return {
        "seed": seed,
        "ensemble_size": members,
        "simulator": {"use": "flow", "deck": str(write_deck(folder))},
        "executor": {"use": "local", "jobs": 1},
        "parameters": {"FACIES": facies},
        "observations": {
            "wells": {
                "use": "planned",
                "keys": ["WOPR:P*", "WWPR:P*", "WBHP:*"],
                "error": {"relative": 0.1, "floor": 5},
            },
            "seismic": {"use": "seismic", "unit": "kg/m2/s", "error": 150_000, "surveys": surveys},
        },
        "rock_physics": rocks,
        "residual": "none",
        "twin": {"data": ["wells", "seismic"], "rock_physics": rocks},
    }
