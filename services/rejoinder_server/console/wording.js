// A reply's text, and the placeholders in it.

import { box, button, element, field, fill, hint, textBox } from "../common/dom.js";
import { placeholdersIn } from "../embed/blanks.js";

const namesIn = (text) => new Set(placeholdersIn(text).map(({ name }) => name));

export class Wording {
  #placeholders = box("tags");

  constructor(text) {
    this.box = textBox({ value: text, required: true, oninput: () => this.#list() });
    this.node = box("wording stack tight", field("Reply", this.box), this.#placeholders,
      hint("A placeholder, such as {name}, is filled in from your app's variables when the reply is suggested."));
    this.#list();
  }

  #list() {
    const tag = (name) => element("span", { className: "tag changed" }, `{${name}}`);
    fill(this.#placeholders, [...namesIn(this.box.value)].map(tag),
      button("Insert placeholder", () => this.#insert(), { className: "tag" }));
  }

  /** Leaves its name selected, to be typed over. */
  #insert() {
    const { selectionStart: start, selectionEnd: end } = this.box;
    this.box.setRangeText("{name}", start, end);
    this.box.focus();
    this.box.setSelectionRange(start + 1, start + "{name".length);
    this.#list();
  }
}
