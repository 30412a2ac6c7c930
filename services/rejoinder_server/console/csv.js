// CSV as RFC 4180 has it, with whichever separator a spreadsheet saved it with.

import { Failure } from "../common/service.js";

const MOST_BYTES = 50e6;
const FORMULA = /^[ ']*[=+\-@\t\r]/;

/** A header, without its capitals, spaces and signs. */
export const columnKey = (name) => name.toLowerCase().replace(/[^\p{L}]/gu, "");

export async function textOf(file) {
  if (file.size > MOST_BYTES) throw new Failure("This file is over 50 MB, which is more than a sheet can be.");
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Failure("This file is not UTF-8 text. Save it as “CSV UTF-8”, and open it again.");
  }
}

/** The rows, and the separator. Empty rows are kept, so that the file can be saved as it was. */
export function parse(text, separator) {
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
