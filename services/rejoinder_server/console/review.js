// "Review": a sheet's rows, one at a time. The file is read and saved here, and goes nowhere.

import { box, button, element, field, fill, hint, ignoringDoubleClicks, isEnter, textBox, words } from "../common/dom.js";
import { Task } from "../common/task.js";
import { turnList } from "./labels.js";
import { Sheet } from "./sheet.js";

const FACTS = { turns: "Turns", customers: "Customers", timesasked: "Times asked", reason: "Held back because", warning: "Warning" };

export class Review {
  #task = new Task({ name: "file" });
  #sheet;
  #place = 0;
  #file = element("input", { type: "file", accept: ".csv,.tsv,text/csv", onchange: () => this.#read() });
  #progress = element("p", { role: "status" });
  #context = box("stack tight");
  #question = textBox({ oninput: () => this.#rewordQuestion() });
  #asking = box("stack tight");
  #reply = textBox({ oninput: () => this.#reword() });
  #others = box("stack tight");
  #row = element("section", { className: "stack", ariaLabel: "Row", tabIndex: 0, hidden: true, onkeydown: (event) => this.#onKey(event) },
    this.#progress, this.#context, this.#asking, field("Reply", this.#reply), this.#others,
    box("row",
      button("Approve", ignoringDoubleClicks(() => this.#decide("yes")), { className: "primary" }),
      button("Reject", ignoringDoubleClicks(() => this.#decide("no"))),
      button("Previous", () => this.#go(-1)),
      button("Next", () => this.#go(1)),
      button("Save the sheet", ignoringDoubleClicks(() => this.#save()))),
    hint("Y approves, N rejects, and the left and right arrows move. E rewords the reply and Q the question, and Enter then approves. S saves."));

  node = box("card stack", field("A build's held-back.csv, or a sheet from rejoinder gaps", this.#file),
    hint("The file stays in this browser. Add the one that you save to your next build."), this.#task.node, this.#row);

  constructor() {
    addEventListener("beforeunload", (event) => this.#sheet?.hasChanges && event.preventDefault());
  }

  open() {
    (this.#sheet ? this.#row : this.#file).focus();
  }

  #read() {
    const [file] = this.#file.files;
    if (!file || (this.#sheet?.hasChanges && !confirm("Open this, and lose the marks that you have not saved?"))) return;
    this.#task.run(async () => {
      const sheet = (this.#sheet = await Sheet.read(file));
      this.#place = Math.max(0, sheet.rows.findIndex((row) => !sheet.verdict(row)));
      this.#row.hidden = !sheet.rows.length;
      if (!sheet.rows.length) throw new Error("This sheet has no rows to review.");
      this.#go(0);
    });
  }

  get #current() {
    return this.#sheet.rows[this.#place];
  }

  #go(step) {
    const sheet = this.#sheet;
    this.#place = Math.min(Math.max(this.#place + step, 0), sheet.rows.length - 1);
    const cell = (column) => sheet.get(this.#current, column);
    const wordings = cell("otherwordings").split("\n").filter((text) => text && text !== cell(sheet.replyColumn));
    this.#showContext();
    this.#question.value = cell("question");
    fill(this.#asking, sheet.columns.includes("question") && [
      field("Question", this.#question),
      hint("These are a customer's own words. Take out names and other details before you approve."),
    ]);
    fill(this.#others, wordings.length && [hint("It also stands for:"), element("ul", {}, wordings.map((text) => element("li", {}, words(text))))]);
    this.#reply.value = cell(sheet.replyColumn);
    this.#tell();
    this.#row.focus();
  }

  #showContext() {
    const cell = (column) => this.#sheet.get(this.#current, column);
    const facts = Object.entries(FACTS).filter(([column]) => cell(column)).map(([column, name]) => `${name}: ${cell(column)}`);
    fill(this.#context, turnList(this.#sheet.context(this.#current)), hint(words(facts.join(" · "))));
  }

  #tell(news = "") {
    const { rows } = this.#sheet;
    const marked = (verdict) => rows.filter((row) => this.#sheet.verdict(row) === verdict).length;
    this.#progress.textContent = `Row ${this.#place + 1} of ${rows.length}: ${this.#sheet.verdict(this.#current) || "not decided"}. ` +
      `In all, ${marked("approved")} approved and ${marked("rejected")} rejected. ${news}`;
  }

  /** A build refuses an approved row that has no reply. */
  #reword() {
    this.#sheet.set(this.#current, this.#sheet.replyColumn, this.#reply.value);
    if (!this.#reply.value.trim()) this.#sheet.set(this.#current, "approve", "");
    this.#tell();
  }

  #rewordQuestion() {
    this.#sheet.setQuestion(this.#current, this.#question.value);
    this.#showContext();
  }

  #decide(mark) {
    if (mark === "yes" && !this.#reply.value.trim()) {
      this.#tell("Write the reply first.");
      return this.#reply.focus();
    }
    this.#sheet.set(this.#current, "approve", mark);
    return this.#go(1);
  }

  #save() {
    const href = URL.createObjectURL(this.#sheet.toFile());
    element("a", { href, download: this.#sheet.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    this.#sheet.hasChanges = false;
    this.#tell("The sheet is among your downloads.");
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const approve = () => this.#decide("yes");
    const action = [this.#reply, this.#question].includes(event.target)
      ? (isEnter(event) && approve) || (event.key === "Escape" && (() => this.#row.focus()))
      : {
        y: approve,
        n: () => this.#decide("no"),
        e: () => this.#reply.focus(),
        q: () => this.#question.focus(),
        s: () => this.#save(),
        arrowleft: () => this.#go(-1),
        arrowright: () => this.#go(1),
      }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    // A key that is held down would decide rows that nobody has seen.
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  }
}
