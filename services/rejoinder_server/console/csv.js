// CSV as RFC 4180 has it, with whichever separator a spreadsheet saved it with.

import { Failure } from "../common/service.js";

const FORMULA = /^[ ']*[=+\-@\t\r]/;

/** The rows, and the separator. Empty rows are kept, so that the file can be saved as it was. */
export function parse(text) {
  const separator = text.match(/approve"? *([,;\t])|([,;\t]) *"?approve/i)?.find((found, place) => place && found) ?? ",";
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^"${separator}\\r\\n][^${separator}\\r\\n]*|))(${separator}|\\r\\n|\\r|\\n|$)`, "y");
  const rows = [[]];
  while (cell.lastIndex < text.length) {
    const [, quoted, plain, end] = cell.exec(text) ?? fail(rows.length);
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator && cell.lastIndex < text.length) rows.push([]);
  }
  return { rows, separator };
}

function fail(row) {
  throw new Failure(`This is not a CSV file: row ${row} has a quotation mark that is out of place.`);
}

/** With the mark by which a spreadsheet knows UTF-8. */
export const write = ({ rows, separator }) =>
  `\ufeff${rows.map((row) => `${row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(separator)}\r\n`).join("")}`;

/** A leading apostrophe keeps a spreadsheet from running a cell as a formula. */
export const toCell = (text) => FORMULA.test(text) ? `'${text}` : text;

export const fromCell = (cell) => FORMULA.test(cell) ? cell.replace(/^'/, "") : cell;
