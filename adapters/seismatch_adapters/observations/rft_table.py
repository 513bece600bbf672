"""Tables that hold nothing but RFT points, and so have no keys."""

from seismatch_adapters.observations.table import TableReader
from seismatch_adapters.observations.table_headings import HEADINGS
from seismatch_adapters.tables import Columns, Table, read_table

FROM_RMS = ("rms_cell_index", "rms_cell_zone_val", "rms_cell_zone_str")
"""What fmu-tools notes of the cell in the geological grid."""
PRESSURES = ("pressure", "formationpressure", *HEADINGS["value"])


class RftTable(TableReader):
    """RFT pressures from a table with the columns well, date, x, y, tvd, pressure, error and perhaps zone.

    Each is compared with the pressure of the cell that holds it, corrected to its depth.
    """

    def table(self, synthetic: bool, quantity: str = "PRESSURE") -> Table:
        headings = HEADINGS | {"value": PRESSURES if quantity == "PRESSURE" else (quantity.casefold(),)}
        required = ("well", "date") if synthetic else ("well", "date", "value")
        columns = Columns(headings, required, [*self.ignore_columns, *FROM_RMS])
        table = read_table(self.file, columns, self.sheet)
        if "key" not in table.headings:
            table.headings["key"] = "key"
            for row in table.rows:
                row.cells["key"] = "RFT"
        return table
