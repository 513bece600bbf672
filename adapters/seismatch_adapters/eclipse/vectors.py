"""Keys of summary vectors: how each is asked for, found, sampled in time, and labelled."""

import re
from dataclasses import dataclass, replace

from seismatch.api import Gauge
from seismatch_adapters.eclipse.syntax import Record

CELL = r"\s*(\d{1,9})\s*,\s*(\d{1,9})\s*,\s*(\d{1,9})\s*"
FORMS = {
    "W": ("WOPR:WELL", r"(?P<name>[^:'\n]+)"),
    "G": ("GOPR:GROUP", r"(?P<name>[^:'\n]+)"),
    "R": ("RPR:REGION", r"(?P<index>\d{1,9})"),
    "B": ("BPR:i,j,k", CELL),
    "S": ("SOFR:WELL:SEGMENT", r"(?P<name>[^:'\n]+):\s*(?P<index>\d{1,9})"),
    "A": ("AAQR:AQUIFER", r"(?P<index>\d{1,9})"),
    "C": ("CPR:WELL:i,j,k", r"(?P<name>[^:'\n]+):" + CELL),
}
RATIO = r"WCT|GOR|GLR|WGR|OGR"
# Summary files may hold a completion's number in the mnemonic, as in WOPRL__1.
COMPLETION = re.compile(rf"(W(?:[OWGLV][PIF][RT]|{RATIO})L)_*(\d*)")
BETWEEN_REGIONS = re.compile(r"R[OWG]F[RT][-+GL]?")
KNOWN = re.compile(
    rf"[FGW]([OWGLV]P[RT]|[OWGV]I[RT]|[OG]P[RT][FS]|{RATIO})|W(BHP|THP|BP[459]?|PI[OWGL]?)"
    r"|[FR](PRP?|[OWG]IP|[OG]IP[LG]|OE)|R[OWG][PI][RT]|B(PR|[OWG]SAT|S(OIL|WAT|GAS)|R[SV])"
    r"|C(PR|[OWG]FR|[OWG]P[RT]|[WG]I[RT]|WCT|GOR)|W([OWGV][PI][RT]|WCT|GOR)L|S([OWG]FR|PR|WCT)"
    r"|AAQ[RTP]|R[OWG]F[RT]"
)
RATE = re.compile(
    rf".(([OWGLVNCES]|[OWG]M)[PIF]R[HFSLT+-]?|(G[SC]|GLI)R|AQRG?|({RATIO})[HL]?|T[PI][RC].*|[OWG]P[PI]|PI[OWGL]?"
    r"|STAT|MCT[LPWG]|EFF|MW[PI].*)"
)
TOTAL = re.compile(r".((([OWGLVNCES]|[OWG]M)[PIF]|G[SC])T[HFSLG+-]?|AQTG?|T[PI]T.*)")
# A pattern for what follows the first letter, and the METRIC and FIELD units.
UNITS = (
    (r"[BT]HP|BP\d?|PRP?", "bar", "psia"),
    (r"[OWL][PIF]R[FS]?", "sm3/day", "stb/day"),
    (r"G[PIF]R[FS]?", "sm3/day", "Mscf/day"),
    (r"[OWG]M[PI]R", "kg/day", "lb/day"),
    (r"[OWG]M([PI]T|IP)", "kg", "lb"),
    (r"V[PI]R", "rm3/day", "rb/day"),
    (r"[OWL]([PI]T[FS]?|IP[LG]?)", "sm3", "stb"),
    (r"G([PI]T[FS]?|IP[LG]?)", "sm3", "Mscf"),
    (r"V[PI]T", "rm3", "rb"),
    (r"GOR|GLR|RS", "sm3/sm3", "Mscf/stb"),
    (r"WGR|OGR|RV", "sm3/sm3", "stb/Mscf"),
)


@dataclass(frozen=True)
class Vector:
    mnemonic: str
    name: str = ""
    """The well or the group."""
    index: int = 0
    """The number of the region, aquifer, segment or completion."""
    cell: tuple[int, ...] = ()
    """(i, j, k), from 1."""
    regions: tuple[int, ...] = ()
    """From which and to which a flow goes."""
    depth: float | None = None
    """That of an RFT's gauge, if its pressure is not the cell's own."""

    @classmethod
    def parse(cls, key: str) -> "Vector":
        """Raises ValueError. An RFT pressure is that of its cell, with the well as its name."""
        if gauge := Gauge.parse(key):
            return replace(cls.parse(key.rpartition("@")[0]), depth=gauge.depth)
        mnemonic, _, rest = (part.strip() for part in key.partition(":"))
        mnemonic = mnemonic.upper()
        if not re.fullmatch(r"[A-Z][A-Z0-9_+-]{1,7}", mnemonic):
            raise ValueError(f"{key} is no summary key such as FOPR or WOPR:WELL")
        if mnemonic[0] not in FORMS:
            if rest and rest.upper() != "FIELD":
                raise ValueError(f"{key} is no summary key: {mnemonic} takes nothing after it")
            return cls(mnemonic)
        example, pattern = FORMS[mnemonic[0]]
        if mnemonic == "RFT":
            mnemonic, example, pattern = "BPR", "RFT:WELL:i,j,k", FORMS["C"][1]
        elif completion := COMPLETION.fullmatch(mnemonic):
            mnemonic, example, pattern = completion[1], "WOPRL:WELL:COMPLETION", FORMS["S"][1]
            rest = f"{rest.removesuffix(':' + completion[2])}:{completion[2]}" if completion[2] else rest
        elif BETWEEN_REGIONS.fullmatch(mnemonic):
            if not (pair := re.fullmatch(r"(\d{1,4})\s*-\s*(\d{1,4})", rest)):
                raise ValueError(f"{key} must have the form of ROFT:1-2")
            return cls(mnemonic, regions=(int(pair[1]), int(pair[2])))
        if not (found := re.fullmatch(pattern, rest)):
            raise ValueError(f"{key} must have the form of {example}")
        parts = found.groupdict()
        cell = tuple(map(int, found.groups()[-3:])) if CELL in pattern else ()
        return cls(mnemonic, parts.get("name", "").strip(), int(parts.get("index", 0)), cell)

    def __str__(self) -> str:
        if self.depth is not None:
            return Gauge(self.name, self.cell, self.depth).key
        place = ",".join(map(str, self.cell)) or "-".join(map(str, self.regions)) or str(self.index or "")
        return ":".join(
            filter(None, ("RFT" if self.kind == "B" and self.name else self.mnemonic, self.name, place))
        )

    @property
    def kind(self) -> str:
        return self.mnemonic[0]

    @property
    def is_rate(self) -> bool:
        """Whether it holds for a whole time step. Others are values at the step's end."""
        return bool(RATE.fullmatch(self.mnemonic))

    @property
    def is_total(self) -> bool:
        return bool(TOTAL.fullmatch(self.mnemonic))

    @property
    def is_well_pressure(self) -> bool:
        return bool(re.fullmatch(r"W([BT]HP|BP\d?)|[CS]PR", self.mnemonic))

    @property
    def is_cell_pressure(self) -> bool:
        return self.mnemonic == "BPR"

    @property
    def is_well_ratio(self) -> bool:
        return bool(re.fullmatch(rf"W({RATIO})L?", self.mnemonic))

    @property
    def phases(self) -> set[str]:
        """Those that the deck must have."""
        ratio = {"WCT": "W", "GOR": "GO", "GLR": "G", "WGR": "WG", "OGR": "OG"}.get(self.mnemonic[1:], "")
        single = re.fullmatch(r".([OWG])(M?[PIF][RT][FSL]?|IP[LG]?|SAT)", self.mnemonic)
        letters = single[1] if single else ratio
        return {phase for phase in ("OIL", "WATER", "GAS") if phase[0] in letters}

    def unit(self, field_units: bool) -> str:
        quantity = self.mnemonic[1:].removesuffix("H")
        quantity = quantity[:-1] if COMPLETION.fullmatch(self.mnemonic) else quantity
        return next((units[field_units] for pattern, *units in UNITS if re.fullmatch(pattern, quantity)), "")

    def entry(self) -> Record:
        """What stands for it under its mnemonic in the SUMMARY section."""
        name = [f"'{self.name}'"] if self.name and self.kind != "B" else []
        return Record((*name, *map(str, self.cell or self.regions or [self.index] * bool(self.index))))

    @property
    def has_own_record(self) -> bool:
        """Whether its entry is one record of a list, and not one item of a single record."""
        return len(self.entry().items) > 1

    def number(self, shape: tuple[int, int, int]) -> int:
        """Its entry in the NUMS of an SMSPEC file."""
        if self.regions:
            return self.regions[0] + 32768 * (self.regions[1] + 10)
        if not self.cell:
            return self.index
        i, j, k = self.cell
        return i + shape[0] * (j - 1 + shape[1] * (k - 1))
