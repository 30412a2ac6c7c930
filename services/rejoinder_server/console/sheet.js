// A review sheet or a gaps sheet, held in this page. Columns that it does not know stay as they are.

import { Failure } from "../common/service.js";
import { fromCell, parse, toCell, write } from "./csv.js";

const MOST_BYTES = 50e6;
const APPROVED = /^(y|yes|x|true|1|1\.0|ok|approved?|[✓✔☑✅])$/i;

const key = (name) => name.toLowerCase().replace(/[^a-z]/g, "");

export class Sheet {
  hasChanges = false;

  static async read(file) {
    if (file.size > MOST_BYTES) throw new Failure("This file is over 50 MB, which is more than a sheet can be.");
    try {
      return new Sheet(file.name, new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
    } catch (error) {
      throw error instanceof TypeError ? new Failure("This file is not UTF-8 text. Save it as “CSV UTF-8”, and open it again.") : error;
    }
  }

  constructor(name, text) {
    this.name = name;
    this.table = parse(text);
    const start = this.table.rows.findIndex((row) => row.map(key).includes("approve"));
    this.columns = this.table.rows[start]?.map(key) ?? [];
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

  /** The turns before the reply, as far as the sheet has them. */
  context(row) {
    try {
      return JSON.parse(this.get(row, "context")).turns.map(({ role, text }) => ({ role, content: text }));
    } catch {
      const content = this.get(row, "question") || this.get(row, "sentafter");
      return content ? [{ role: "user", content }] : [];
    }
  }

  toFile() {
    return new Blob([write(this.table)], { type: "text/csv" });
  }
}
