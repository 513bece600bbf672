"""What the reader knows of keywords. All others pass through to the simulator unread."""

import re

SECTIONS = ("RUNSPEC", "GRID", "EDIT", "PROPS", "REGIONS", "SOLUTION", "SUMMARY", "SCHEDULE")

CELL_ARRAYS = {
    "GRID": re.compile(
        r"ACTNUM|D[XYZ]|TOPS|PORO|NTG|PERM[XYZ]|MULT[XYZ]-?|MULTPV|MINPVV|(FLUX|MULT|OPER|PINCH)NUM|THCONR"
    ),
    "EDIT": re.compile(r"PORV|TRAN[XYZ]|DEPTH"),
    "PROPS": re.compile(r"SWATINIT|I?(S[WG](L|CR|U|LPC)|SO[WG]CR|KR[WG]R?|KRO(R[WG])?|PC[WG])"),
    "REGIONS": re.compile(r"(SAT|IMB|PVT|EQL|END|ROCK|MISC)NUM|FIP(?!OWG|SEP)\w+"),
    "SOLUTION": re.compile(r"PRESSURE|SWAT|SGAS|SOIL|RS|RV|PBUB|PDEW|TEMPI"),
}
BOX_EDITS = {"EQUALS", "ADD", "MULTIPLY", "COPY", "MINVALUE", "MAXVALUE", "OPERATE", "COPYBOX"}
REGION_EDITS = {"EQUALREG", "ADDREG", "MULTIREG", "COPYREG", "OPERATER"}
ATTACHING = {"IMPORT", "GDFILE"}
REPORTS = {"RPTRST", "RPTSCHED", "RPTSOL"}

ONE_RECORD = {"DIMENS", "SPECGRID", "START", "TSTEP", "BOX", "COORD", "ZCORN", "DXV", "DYV", "DZV", "DEPTHZ"}
ONE_RECORD |= {"MAPAXES", "MAPUNITS", "GRIDUNIT", "GRIDOPTS", "GRIDFILE", "INCLUDE", *ATTACHING, *REPORTS}
ONE_RECORD |= {"RPTGRID", "RPTPROPS", "RPTREGS"}
# Their records end with an empty one.
LISTS = {"PATHS", "DATES", "WELSPECS", "COMPDAT", "WCONHIST", "WCONINJH", "WCONPROD", "WCONINJE", "WELOPEN"}
LISTS |= {"WEFAC", "GEFAC", "GRUPTREE", "WLIST", "FAULTS", "MULTFLT", "MULTREGT", "ACTIONX", "UDQ"}
LISTS |= {
    "WELSPECL",
    "COMPDATL",
    "COMPDATM",
    "COMPLUMP",
    "WELTARG",
    "WTMULT",
    "WPIMULT",
    "WECON",
    "WTEST",
    "WELPI",
}
LISTS |= {"GCONPROD", "GCONINJE", "GECON", "WGRUPCON", "WELSEGS", "COMPSEGS", "WSEGVALV", "WTRACER", "AQUCON"}
LISTS |= BOX_EDITS | REGION_EDITS

ACTIONS = ("ACTIONX", "ACTION", "ACTIONW", "ACTIONG", "ACTIONR", "DELAYACT")
LOCAL_GRIDS = ("CARFIN", "RADFIN", "RADFIN4", "REFINE")
NAME_LENGTH = 8
"""Simulators cut names to this length: Eclipse all of them, and Flow those of faults and in its output."""

UNSUPPORTED = {
    "RESTART": "a restarted run would start every member from one state; use the deck of the whole history",
    "LOAD": "a restarted run would start every member from one state; use the deck of the whole history",
    "SLAVES": "coupled reservoirs need the `command` simulator",
    "PYACTION": "a deck that runs scripts needs the `command` simulator",
    "LAB": "the deck's units must be METRIC or FIELD",
    "PVT-M": "the deck's units must be METRIC or FIELD",
}


def home_section(name: str) -> str | None:
    """The section in which a cell array belongs. None for any other keyword."""
    return next((section for section, names in CELL_ARRAYS.items() if names.fullmatch(name)), None)
