// A list of rows of text boxes, to which the user can add.

import { box, button, isEnter, textBox } from "./dom.js";

export class Rows {
  #rows = new Map(); // from a row's node to its boxes
  #list = box("rows");

  /** `columns` has a label for each box, and `values` a list of texts for each row. */
  constructor({ noun, columns, values = [], onchange = () => {} }) {
    Object.assign(this, { noun, columns, onchange });
    this.adder = button(`Add ${noun}`, () => this.add()[0].focus(), { className: "quiet" });
    this.node = box("stack tight", this.#list, box("row", this.adder));
    values.forEach((texts) => this.add(texts));
  }

  /** Each row that is not blank. */
  get values() {
    const rows = [...this.#rows.values()].map((boxes) => boxes.map(({ value }) => value));
    return rows.filter((texts) => texts.some((text) => text.trim()));
  }

  clear() {
    this.#rows.clear();
    this.#list.replaceChildren();
  }

  add(texts = []) {
    const boxes = this.columns.map((label, place) =>
      textBox({ ariaLabel: label, placeholder: label, value: texts[place] ?? "", oninput: this.onchange }));
    const drop = () => {
      this.#rows.delete(row);
      row.remove();
      this.adder.focus();
      this.onchange();
    };
    const row = box("entry", boxes, button("×", drop, { className: "quiet", ariaLabel: `Drop this ${this.noun}` }));
    row.onkeydown = (event) => {
      const place = boxes.indexOf(event.target);
      if (!isEnter(event) || place < 0) return;
      event.preventDefault(); // a new line would look like a new entry, and not be one
      (boxes[place + 1] ?? this.add()[0]).focus();
    };
    this.#rows.set(row, boxes);
    this.#list.append(row);
    return boxes;
  }
}
