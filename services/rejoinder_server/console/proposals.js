// The placeholders and conditions that the server proposes for a correction, for the owner to confirm.

import { box, element, fill, hint, words } from "../common/dom.js";

export class Proposals {
  node = box("stack tight");
  /** Only what the owner has changed, so that the server's defaults hold for the rest. */
  choices = { placeholders: {}, conditions: {} };
  #shown = "[[],[]]";

  /** Gives whether there is anything that the owner has not seen yet. */
  show({ placeholders, conditions }) {
    const listed = JSON.stringify([placeholders.map(({ text }) => text), conditions.map(({ field }) => field)]);
    const isNew = listed !== this.#shown;
    this.#shown = listed;
    fill(this.node,
      placeholders.length && [
        element("h3", {}, "Values from this conversation"),
        hint("One that is not ticked stays as you wrote it, for every customer."),
        placeholders.map((each) => this.#placeholder(each)),
      ],
      conditions.length && [
        element("h3", {}, "Only when the look-up says"),
        conditions.map((each) => this.#condition(each)),
      ]);
    return isNew && placeholders.length + conditions.length > 0;
  }

  #placeholder({ text, name, is_used }) {
    const choose = (isTicked) => (this.choices.placeholders[text] = isTicked);
    const meaning = name ? ` becomes {${name}}` : " is this customer's own. Take it out of the reply";
    return tick(is_used, choose, words(text), meaning);
  }

  #condition({ field, value, is_required, is_private }) {
    const choose = (isTicked) => (this.choices.conditions[field] = isTicked);
    const caution = is_private && " Few customers have this value. If you tick it, every device can read it.";
    return tick(is_required, choose, words(`${field}: ${value}.`), caution);
  }
}

function tick(checked, choose, ...label) {
  const input = element("input", { type: "checkbox", checked, onchange: () => choose(input.checked) });
  return element("label", { className: "option" }, input, element("span", {}, label));
}
