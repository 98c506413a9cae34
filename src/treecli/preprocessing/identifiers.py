"""Detection of the numeric columns that identify rows instead of measuring them."""

import re

import numpy as np

from treecli.arrays import FloatArray
from treecli.preprocessing.numbers import are_integers, count_rows
from treecli.text import normalize_name

# An identifier has a different value in at least this fraction of the rows.
MIN_DISTINCT_FRACTION = 0.95
_MIN_FIXED_WIDTH_DIGITS = 9
_MIN_FIXED_WIDTH_ROWS = 10

# A name that contains one of these words denotes an identifier.
_ID_WORDS = (
    "id|ids|uid|dni|nif|ssn|folio|identifier|identificador|expediente|rowid|rownames?|rownumber|"
    "phone|telephone|telefono|tel|tlf|tfno|movil|celular"
)
# These do only alone or beside an entity: "index" and "customer code", but not "price index".
_CODE_WORDS = (
    "idx|index|indice|key|clave|code|codigo|cod|ref|referencia|matricula|no|num|nro|numero|number"
)
_ENTITIES = (
    "row|fila|record|registro|customer|client|cliente|user|usuario|order|pedido|passenger|factura|"
    "invoice|socio|member|account|cuenta|product|producto|item|articulo|employee|empleado|patient|"
    "paciente|student|alumno|policy|poliza|contract|contrato|ticket|case|caso|serial|serie"
)
_IDENTIFIER_NAME = (
    rf"(?:^|[^a-z])(?:{_ID_WORDS})(?:$|[^a-z])|^n[º°]|^id(?:{_ENTITIES})|(?:{_ENTITIES})id$"
    rf"|^(?:#|n[oº°]?|{_CODE_WORDS}|row|fila|column \d+|unnamed: \d+|__index_level_\d+__)\.?$"
    rf"|(?:{_ENTITIES})[ _.]?(?:{_CODE_WORDS})\.?$"
    rf"|^(?:{_CODE_WORDS})[ _.]+(?:del?[ _])?(?:{_ENTITIES})$"
)
# A name that contains one of these words denotes a quantity: "phone price", "gasto movil".
_QUANTITY_NAME = "price|precio|cost|gasto|importe|amount|bill|minut|calls|llamadas|(?<!ac)count\\b"
# Under one of these names, a row counter is an identifier, and other numbers are not.
_ROW_NAME = (
    "ejemplo|example|caso|case|instancia|instance|muestra|sample|obs|observacion|observation|"
    "patron|registro|record|dia|day|cliente|customer|paciente|patient|alumno|student|persona|person"
)


def is_row_counter(values: FloatArray) -> bool:
    """Return whether `values` are 1, 2, 3… or 0, 1, 2… in any order."""
    first = values.min()
    if first not in (0, 1) or values.max() != first + len(values) - 1:
        return False
    return np.array_equal(np.sort(values), first + np.arange(len(values)))


def _is_fixed_width_code(values: FloatArray, row_count: int) -> bool:
    """Return whether `values` have the form of telephone or account numbers.

    Quantities of that size vary in width or have leading 1s and 2s, and so do timestamps.
    """
    minimum = 10 ** (_MIN_FIXED_WIDTH_DIGITS - 1)
    if row_count < _MIN_FIXED_WIDTH_ROWS or values[0] < minimum:
        return False
    low, high = np.nanmin(values), np.nanmax(values)
    return bool(minimum <= low <= high < np.inf and low >= 3 * 10.0 ** np.floor(np.log10(high)))


def is_numeric_identifier(name: str, values: FloatArray, frequencies: FloatArray | None) -> bool:
    """Return whether the column `name`, which has at least one value, identifies rows."""
    if not are_integers(values):
        return False
    words = normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    has_identifier_name = re.search(_IDENTIFIER_NAME, words) and not re.search(
        _QUANTITY_NAME, words
    )
    row_count = len(values) if frequencies is None else int(frequencies.sum())
    if has_identifier_name or _is_fixed_width_code(values, row_count):
        present_mask = ~np.isnan(values)
        # Optional telephone numbers are identifiers however many rows lack one.
        if (present_count := count_rows(present_mask, frequencies)) >= _MIN_FIXED_WIDTH_ROWS:
            row_count = present_count
        return len(np.unique(values[present_mask])) >= MIN_DISTINCT_FRACTION * row_count
    return (
        row_count == len(values) and bool(re.fullmatch(_ROW_NAME, words)) and is_row_counter(values)
    )
