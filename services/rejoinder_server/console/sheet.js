// A review sheet or a gaps sheet, held in this page. Columns that it does not know stay as they are.

import { Failure } from "../common/service.js";
import { columnKey, fromCell, parse, textOf, toCell, write } from "./csv.js";

const APPROVED = /^(y|yes|x|true|1|1\.0|ok|approved?|[✓✔☑✅])$/i;

/** The one beside the approve column, since a title may stand above the header. */
function separatorOf(text) {
  const [, after, before] = text.match(/approve"? *([,;\t])|([,;\t]) *"?approve/i) ?? [];
  return after ?? before ?? ",";
}

export class Sheet {
  hasChanges = false;

  static async read(file) {
    return new Sheet(file.name, await textOf(file));
  }

  constructor(name, text) {
    this.name = name;
    this.table = parse(text, separatorOf(text));
    const start = this.table.rows.findIndex((row) => row.map(columnKey).includes("approve"));
    this.columns = this.table.rows[start]?.map(columnKey) ?? [];
    this.replyColumn = ["reply", "answer"].find((each) => this.columns.includes(each));
    if (!this.replyColumn) throw new Failure("This is no review sheet: it needs an approve column, and a reply or an answer column.");
    this.rows = this.table.rows.slice(start + 1).filter((row) => row.some((cell) => cell.trim()));
  }

  get(row, column) {
    return fromCell(row[this.columns.indexOf(column)] ?? "");
  }

  set(row, column, text) {
    while (row.length < this.columns.length) row.push("");
    row[this.columns.indexOf(column)] = toCell(text);
    this.hasChanges = true;
  }

  verdict(row) {
    const mark = this.get(row, "approve").trim();
    return mark && (APPROVED.test(mark) ? "approved" : "rejected");
  }

  /** A build reads a row's context in place of its question, so the new words go there too. */
  setQuestion(row, text) {
    this.set(row, "question", text);
    const context = this.#storedContext(row);
    if (!context) return;
    const start = context.turns.findLastIndex(({ role }) => role === "assistant") + 1;
    const lookUps = context.turns.slice(start).filter(({ role }) => role !== "user");
    const turns = [...context.turns.slice(0, start), { role: "user", text }, ...lookUps];
    this.set(row, "context", JSON.stringify({ ...context, turns }));
  }

  /** The turns before the reply, as far as the sheet has them. */
  context(row) {
    const stored = this.#storedContext(row);
    if (stored) return stored.turns.map(({ role, text }) => ({ role, content: text }));
    const content = this.get(row, "question") || this.get(row, "sentafter");
    return content ? [{ role: "user", content }] : [];
  }

  #storedContext(row) {
    try {
      const context = JSON.parse(this.get(row, "context"));
      return context.turns.every(({ role }) => role) ? context : undefined;
    } catch {
      return undefined; // the row has none, or a spreadsheet has cut it short
    }
  }

  toFile() {
    return new Blob([write(this.table)], { type: "text/csv" });
  }
}
