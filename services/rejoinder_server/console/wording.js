// A reply's text, and the placeholders in it.

import { box, button, element, field, fill, hint, textBox } from "../common/dom.js";

// As in rejoinder/text/placeholders.py.
const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*(?:[.-][\p{L}\p{N}_]+)*`;
const PLACEHOLDER = new RegExp(String.raw`\{\{ ?(${NAME}) ?\}\}|\{(${NAME})(?:\|"[^"]{0,200}")?\}`, "gu");

const namesIn = (text) => new Set([...text.matchAll(PLACEHOLDER)].map((match) => match[1] ?? match[2]));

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
