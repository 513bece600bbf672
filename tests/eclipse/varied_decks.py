"""Writes a different deck for each seed: the same kinds of things, in the many ways that people type them."""

import random
from dataclasses import dataclass

from eclipse.decks import PARTS

SHORT = {"<P1>": "PROD1", "<P2>": "PROD2", "<I1>": "INJ1", "<I2>": "INJ2"}
LONG = {"<P1>": "PRODUCER-N9", "<P2>": "PRODUCER-N10", "<I1>": "INJECTOR", "<I2>": "INJECTOR-2"}
TITLES = [
    "Field case A",
    "-- name\nField case A",
    "\nOIL and GAS / 2020",
    "GRID",
    "Water -- flood",
    "END of it",
]
GAPS = "    \t"
PVDO = "PVDO\n 20 1.1 1\n 9000 1.0 1.1 /\n"
PVDG = "PVDG\n 20 0.06 0.012\n 200 0.005 0.02\n 9000 0.003 0.03 /\n"
COMMON = PARTS["fluids"].partition("PVDG")[0]
SWOF, SGOF = "SWOF\n 0.2 0 1 0\n 1 1 0 0 /\n", "SGOF\n 0 0 1 0\n 0.7 1 0 0 /\n"


@dataclass
class VariedDeck:
    files: dict[str, str]
    """With placeholders for the names of the wells."""
    names: dict[str, str]
    has_gas: bool
    scales: bool
    """Whether every permeability is in proportion to the PERMX that the deck assigns."""

    def write(self, folder, names, summary=""):
        folder.mkdir()
        for file, text in self.files.items():
            for placeholder, name in (names | {"<SUMMARY>": summary}).items():
                text = text.replace(placeholder, name)
            (folder / file).write_text(text)


def varied_deck(seed, program):
    return Writer(seed, program).deck()


class Writer:
    def __init__(self, seed, program):
        self.rng, self.is_wheel = random.Random(seed), program == "wheel"
        self.shape = [self.rng.randint(3, 5), self.rng.randint(2, 4), self.rng.randint(2, 3)]
        self.layer, self.size = self.shape[0] * self.shape[1], self.shape[0] * self.shape[1] * self.shape[2]
        self.files, self.scales = {}, True
        self.has_gas = self.is_wheel or self.maybe()

    def maybe(self, chance=0.5):
        return self.rng.random() < chance

    def deck(self):
        phases = ["OIL\n", "WATER\n", *["GAS\n"] * self.has_gas]
        units = self.rng.choice(["METRIC\n", "FIELD\n", "FIELD\nMETRIC\n"])
        switches = [*phases, f"DIMENS\n {' '.join(map(str, self.shape))} /\n", "TABDIMS\n/\n", "EQLDIMS\n/\n"]
        switches += [
            "WELLDIMS\n 9 9 9 9 6* 4 4 /\n",
            "REGDIMS\n 3 1 0 3 /\n",
            self.rng.choice(["UNIFOUT\n", ""]),
        ]
        switches += [f"START\n {self.rng.randint(1, 28)} {self.rng.choice(['JAN', 'JLY', 'OCT'])} 2019 /\n"]
        self.rng.shuffle(switches)
        fluids = COMMON + PVDO + SWOF + (PVDG + SGOF) * self.has_gas
        regions = self.listed("FIPNUM", [1 + n % 3 for n in range(self.size)])
        sections = [
            f"RUNSPEC\nTITLE\n{self.rng.choice(TITLES)}\n" + self.joined([*switches, units], includes=False),
            "GRID\nINIT\n" + self.joined([*self.geometry(), *self.rock()]),
            f"PROPS\n{fluids}REGIONS\n{regions}SOLUTION\nEQUIL\n 2000 3000 2500 0 1500 0 /\n",
            "SUMMARY\n<SUMMARY>SCHEDULE\n" + self.joined(self.schedule()),
        ]
        self.files["CASE.DATA"] = "".join(sections) + self.rng.choice(["END\n", "", "END\nPORO\n 1 /\n"])
        return VariedDeck(self.files, self.rng.choice([SHORT, LONG]), self.has_gas, self.scales)

    def joined(self, keywords, includes=True):
        text = ""
        for keyword in filter(None, keywords):
            name, _, rest = keyword.partition("\n")
            if self.maybe(0.2):
                name = self.rng.choice([name.lower(), f"  {name}", f"{name} -- it's 1/2", f"{name}\n"])
            if self.maybe(0.2):
                rest = rest.replace(" /\n", self.rng.choice([" / FIELD 3 /\n", "/\n-- END\n", "\n /\n"]), 1)
            keyword = f"{name}\n{rest}"
            if includes and self.maybe(0.15):
                file = f"part{len(self.files)}.inc"
                self.files[file], keyword = keyword, f"INCLUDE\n '{file}' /\n"
            text += keyword + self.skipped("PORO\n 0.9 /\nFIELD\n") * self.maybe(0.05)
        return text

    def skipped(self, text):
        """Flow 2022.10 does not know SKIP."""
        return f"SKIP\n{text}ENDSKIP\n" * self.is_wheel

    def listed(self, name, values):
        if len(set(values)) == 1:
            return f"{name}\n {len(values)}*{values[0]} /\n"
        return f"{name}\n " + "".join(f"{value}{self.rng.choice(GAPS)} " for value in values) + "/\n"

    def values(self, count, low, high):
        own = [round(self.rng.uniform(low, high), 3) for _ in range(count)]
        return own if self.maybe(0.7) else own[:1] * count

    def box(self):
        ends = (sorted(self.rng.randint(1, size) for _ in range(2)) for size in self.shape)
        return " ".join(str(end) for pair in ends for end in pair)

    def geometry(self):
        nx, ny, nz = self.shape
        dx, dy, dz = self.values(nx, 150, 300), self.values(ny, 150, 300), self.values(nz, 10, 30)
        form = self.rng.choice(["blocks", "uneven", "vectors", "corners"])
        if form == "corners":
            lean = self.rng.uniform(0, 40)
            pillars = [(sum(dx[:i]), sum(dy[:j])) for j in range(ny + 1) for i in range(nx + 1)]
            yield self.listed("COORD", [v for x, y in pillars for v in (x, y, 1990, x + lean, y, 2150)])
            depths = [2000 + sum(dz[: (k + 1) // 2]) for k in range(2 * nz)]
            yield self.listed(
                "ZCORN", [z + (i + 1) // 2 for z in depths for _ in range(2 * ny) for i in range(2 * nx)]
            )
        elif form == "vectors":
            yield from (self.listed(*pair) for pair in (("DXV", dx), ("DYV", dy), ("DZV", dz)))
            yield self.listed("TOPS", [2000] * self.layer)
        else:
            yield self.listed("DX", self.values(self.size, 200, 230) if form == "uneven" else dx * ny * nz)
            yield self.listed("DY", [size for size in dy for _ in range(nx)] * nz)
            yield self.listed("DZ", [size for size in dz for _ in range(self.layer)])
            yield self.listed(
                "TOPS", [2000 + 50 * k for k in range(self.rng.choice([1, nz])) for _ in range(self.layer)]
            )
        if self.maybe():
            yield f"MAPUNITS\n {self.rng.choice(['METRES', 'FEET'])} /\n"
            east, north = self.rng.choice([(100, 0), (80, 60), (-60, 80)])
            x, y = 450000, 730000
            yield f"MAPAXES\n {x - north} {y + east} {x} {y} {x + east} {y + north} /\n"

    def assigned(self, name, low, high):
        nx, ny, nz = self.shape
        # Flow 2026.04 refuses to copy an array that is given for the top layer only.
        form = self.rng.choice(
            ["list", "list", "equals", "layers", *["top"] * (name == "PORO" or not self.is_wheel)]
        )
        if form == "list":
            yield self.listed(name, self.values(self.size, low, high))
        elif form == "equals":
            yield f"EQUALS\n '{name}' {high} 1 {nx} 1 {ny} 1 1 /\n {name} {low} 4* 2 {nz} /\n/\n"
        else:
            for k in range(1, nz + 1 if form == "layers" else 2):
                yield f"BOX\n 1 {nx} 1 {ny} {k} {k} /\n"
                yield self.listed(name, self.values(self.layer, low, high))
            yield "ENDBOX\n"

    def rock(self):
        yield self.listed("FLUXNUM", [self.rng.randint(1, 3) for _ in range(self.size)])
        yield from self.assigned("PORO", 0.15, 0.3)
        yield from self.assigned("PERMX", 300, 900)
        for name, sources in (("PERMY", ["PERMX"]), ("PERMZ", ["PERMX", "PERMY"])):
            if self.maybe():
                yield from self.assigned(name, 100, 500)
            else:
                yield f"COPY\n {self.rng.choice(sources)} {name} /\n/\n"
        if self.maybe():
            yield self.listed("NTG", self.values(self.size, 0.5, 1))
        for _ in range(self.rng.randint(0, 4)):
            yield self.array_edit()
        if self.maybe(0.3):
            yield f"EQUALS\n ACTNUM 0 2 2 1 1 {self.shape[2]} {self.shape[2]} /\n/\n"

    def array_edit(self):
        name, form = self.rng.choice(["PERMX", "PERMY", "PERMZ"]), self.rng.randrange(7)
        self.scales &= form < 4
        return [
            f"MULTIPLY\n {name} 0.5 {self.box()} /\n PORO 0.9 /\n/\n",
            f"BOX\n {self.box()} /\nMULTIPLY\n {name} 2 /\n/\nENDBOX\n",
            f"MULTIREG\n {name} 1.5 2 F /\n/\n",
            f"EQUALS\n PERMZ 7 {self.box()} /\n/\n",
            f"ADD\n {name} 12.5 {self.box()} /\n/\n",
            f"MAXVALUE\n {name} 400 /\n/\n",
            f"OPERATE\n PERMY {self.box()} MULTA PERMX 0.5 3 /\n/\n",
        ][form]

    def schedule(self):
        nx, ny, nz = self.shape
        heads = {"<P1>": (nx, ny), "<P2>": (2, 1), "<I1>": (1, 1), "<I2>": (1, ny)}
        rows = (
            f" '{well}' G{well[2]} {i} {j} 1* {'OIL' if 'P' in well else 'WATER'} /\n"
            for well, (i, j) in heads.items()
        )
        yield "GRUPTREE\n G1 NORTH /\n G2 NORTH /\n/\n" * self.maybe()
        yield f"WELSPECS\n{''.join(rows)}/\n"
        yield f"COMPDAT\n '*' 2* 1 {nz} OPEN 2* 0.3 /\n/\n"
        yield "WLIST\n '*PRD1' NEW '<P1>' /\n '*PRD2' NEW '<P2>' /\n '*WAT' NEW 'INJ*' /\n/\n"
        yield "WCONHIST\n 'PROD*' OPEN ORAT 6 1 /\n/\n"
        yield "WCONINJH\n 'INJ*' WATER OPEN 4 /\n/\n"
        for step in range(self.rng.randint(3, 6)):
            yield self.rng.choice(
                [f"DATES\n 1 'JAN' {2020 + step} /\n/\n", "TSTEP\n 3 /\n", "TSTEP\n 2*1.5 /\n"]
            )
            yield from (self.event() for _ in range(self.rng.randint(0, 3)))
        yield "TSTEP\n 2 /\n"

    def event(self):
        producers = self.rng.choice(["'<P1>'", "'<P2>'", "'PROD*'", "'*PRD*'", "'*PRD2'"])
        injectors = self.rng.choice(["'<I1>'", "'<I2>'", "'INJ*'", "'*WAT'"])
        wells, status = self.rng.choice([producers, injectors]), self.rng.choice(["OPEN", "SHUT"])
        rate = self.rng.randint(1, 9)
        return self.rng.choice(
            [
                f"WCONHIST\n {producers} OPEN ORAT {rate} 2 1* 3* 150 /\n/\n",
                f"WCONHIST\n {producers} OPEN ORAT 3 /\n" + self.skipped(" '*' OPEN ORAT 9 /\n") + "/\n",
                f"WCONINJH\n {injectors} WATER\n OPEN {rate} /\n/\n",
                f"WELOPEN\n {wells} {status} /\n/\n",
                f"WELOPEN\n {wells} {status} 0 0 {self.rng.randint(0, 2)} /\n/\n",
                f"WELOPEN\n {wells} {status} 3* {self.rng.randint(1, 2)} {self.rng.randint(2, 3)} /\n/\n",
                f"COMPLUMP\n {wells} 2* 1 2 {self.rng.randint(1, 4)} /\n/\n",
                f"COMPDAT\n {wells} 2* 1 {self.rng.randint(1, self.shape[2])} {status} 2* 0.3 /\n/\n",
                f"WELTARG\n {producers} ORAT {rate} /\n/\n",
                f"WELTARG\n {injectors} WRAT {rate} /\n/\n",
                f"WEFAC\n {wells} 0.{rate} /\n/\n",
                f"GEFAC\n '{self.rng.choice(['G1', 'G*'])}' 0.{rate} /\n/\n",
                f"WLIST\n '*PRD2' {self.rng.choice(['ADD', 'DEL', 'MOV'])} '<P1>' /\n/\n",
            ]
        )
