// Parses the form's row as `treecli predict` does, and routes it through the tree.

const { syntax } = data;

// A cell that is not valid for its attribute. The message is shown to the user.
class CellError extends Error {}

const matchFull = (pattern, text) => RegExp(`^(?:${pattern})$`).exec(text);

function trimPadding(text) {
  let [start, end] = [0, text.length];
  while (start < end && syntax.padding.includes(text[start])) start++;
  while (start < end && syntax.padding.includes(text[end - 1])) end--;
  return text.slice(start, end);
}

// Return the number in `text`, or NaN.
function convertNumber(text) {
  if (matchFull(syntax.accountingZero, text)) return 0;
  const sign = /^[^0-9]*[-−(]|-$/.test(text) ? -1 : 1;
  if (matchFull(syntax.infinity, text)) return sign * Infinity;
  // On a page that writes decimal commas, a comma is the decimal mark, whatever the table's was.
  const commaPatterns = syntax.commaPattern && text.includes(",") ? [[",", syntax.commaPattern]] : [];
  const [decimalMark] = [...commaPatterns, ...syntax.numberPatterns].find(([, pattern]) => matchFull(pattern, text)) ?? [];
  if (!decimalMark) return NaN;
  const digits = text.replace(RegExp(`^[^0-9.,]+|[^0-9.,]+$|[^-+0-9eE${decimalMark}]`, "g"), "");
  return sign * Number(digits.replace(",", "."));
}

function parseNumber(field, text) {
  const number = convertNumber(text);
  if (Number.isNaN(number)) {
    const example = `12${syntax.commaPattern ? "," : syntax.numberPatterns[0][0]}5`;
    throw new CellError(formatText("invalidNumber", { ...field, example }));
  }
  const unit = RegExp(syntax.unit).exec(text)?.[0];
  if (unit && field.unit && unit !== field.unit) {
    throw new CellError(formatText("invalidUnit", { name: field.name, expected: field.unit, unit }));
  }
  if (field.scale === "fraction" && unit === "%") {
    throw new CellError(formatText("needsFraction", field));
  }
  if (field.scale === "percent" && !unit && number > 0 && number < 1) {
    throw new CellError(formatText("needsPercentage", { ...field, value: text }));
  }
  return number;
}

// Return the timestamp in UTC as ISO text, which sorts chronologically, or null if it does not exist.
// Each part is text, or undefined if the cell lacks it.
function formatTimestamp(parts) {
  const { year = "1900", month = "1", day = "1", minute = 0, second = 0, fraction = "" } = parts;
  const fullYear = Number(year) + (year.length > 2 ? 0 : year < 69 ? 2000 : 1900);
  const monthIndex = (syntax.monthNumbers[month.slice(0, 3)] ?? month) - 1;
  let hour = Number(parts.hour ?? 0);
  if (parts.meridiem) hour = (hour % 12) + (parts.meridiem === "p" ? 12 : 0);
  const date = new Date(0);
  date.setUTCFullYear(fullYear, monthIndex, Number(day));
  const isValidDate = fullYear > 0 && date.getUTCMonth() === monthIndex && date.getUTCDate() === Number(day);
  if (!isValidDate || hour > 23 || minute > 59 || second > 59) return null;
  const offset = (parts.offset ?? "+").replace(":", "").padEnd(5, "0");
  const offsetMinutes = (60 * offset.slice(1, 3) + Number(offset.slice(3))) * (offset[0] === "-" ? -1 : 1);
  date.setUTCHours(hour, minute - offsetMinutes, second);
  if (date.getUTCFullYear() > 9999) return null;
  return `${date.toISOString().slice(0, 19).replace("T", " ")}.${fraction.padEnd(6, "0")}`;
}

// Return the timestamp of lower-case `text`, or null. `ignoresFormat` skips the model's --date-format.
function convertDate(text, dateOrder, ignoresFormat = false) {
  const formatted = !ignoresFormat && syntax.dateFormatPattern && matchFull(syntax.dateFormatPattern, text);
  if (formatted) return formatTimestamp(formatted.groups);
  for (const [pattern, fixedOrder] of syntax.datePatterns) {
    const match = matchFull(pattern, text);
    if (!match) continue;
    // The form cannot apply this model's --date-format, which may order the fields differently.
    if (syntax.hasDateFormat && !syntax.dateFormatPattern && fixedOrder !== "ymd") return null;
    const order = fixedOrder ?? dateOrder ?? (Number(match[1]) === Number(match[2]) ? "dmy" : null);
    if (!order) return null;
    const [year, month, day] = [..."ymd"].map((letter) => match[order.indexOf(letter) + 1]);
    const [hour, minute, second, fraction, meridiem, offset] = match.slice(4);
    return formatTimestamp({ year, month, day, hour, minute, second, fraction, meridiem, offset });
  }
  return null;
}

function parseTime(field, text) {
  if (matchFull(syntax.timeOfDay, text)) return convertDate(syntax.timePrefix + text.toLowerCase(), null, true);
  throw new CellError(formatText("invalidTime", field));
}

function parseDate(field, text) {
  const isMonthly = field.notation === "month";
  const timestamp = isMonthly && matchFull(syntax.yearMonth, text)
    ? convertDate(text + syntax.monthSuffix, null, true)
    : convertDate(text.toLowerCase(), field.dateOrder);
  if (timestamp !== null) return timestamp;
  if (isMonthly) throw new CellError(formatText("invalidMonth", field));
  const example = { dmy: "31/01/2027", mdy: "01/31/2027" }[field.dateOrder] ?? "2027-01-31";
  throw new CellError(formatText("invalidDate", { ...field, example }));
}

function parseCategory(field, cell) {
  const text = cell.replace(/\r\n?/g, "\n").normalize("NFC");
  if (field.missingMarkers.includes(text)) return null;
  const characterMap = new Map(field.characterMap);
  const folded = [...text].map((character) => characterMap.get(character) ?? character).join("");
  return new Map(field.exactKeys).get(text) ?? folded;
}

// Return a number, a timestamp or a category's key, or null for a missing value. Throws CellError.
function parseCell(field, cell) {
  if (field.kind === "categorical") return parseCategory(field, trimPadding(cell));
  const text = trimPadding(cell).replace(/[\u3000\uff01-\uff5e]/g, (character) => character.normalize("NFKC"));
  const isMissing = syntax.missingMarkers.includes(text)
    || syntax.missingWords.includes(text.toLowerCase())
    || matchFull(syntax.spreadsheetError, text);
  if (isMissing) return null;
  if (field.kind === "time") return parseTime(field, text);
  return field.kind === "date" ? parseDate(field, text) : parseNumber(field, text);
}

const COMPARISONS = {
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
};

function evaluatePredicate(predicate, value) {
  if (value === null) return predicate.acceptsMissing;
  if (predicate.threshold !== null) return COMPARISONS[predicate.operator](value, predicate.threshold);
  return predicate.keys.includes(value) !== predicate.negated;
}

// Return a step for each split on the path of the parsed `values`, from the root.
function findPath(values) {
  const path = [];
  for (let node = data.nodes[0]; node.outcomes.length && !path.at(-1)?.outcome.isTerminal; ) {
    const { fieldIndex } = node;
    const outcome = node.outcomes.find(({ predicate }) => evaluatePredicate(predicate, values[fieldIndex]));
    path.push({ fieldIndex, outcome });
    node = data.nodes[outcome.nodeId];
  }
  return path;
}
