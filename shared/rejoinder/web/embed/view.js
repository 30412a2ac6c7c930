// What the element shows. Its colours come from the text around it, so it suits any page.

import { piecesOf } from "./blanks.js";

const STYLE = `
:host { display: block; --rejoinder-hue: var(--rejoinder-accent, color-mix(in srgb, #6a5af9 70%, currentColor)); }
:host([hidden]), [hidden] { display: none !important; }
* { box-sizing: border-box; min-width: 0; }
[role=group] { display: grid; gap: 6px; }
[part~=offer] { border: 1px solid color-mix(in srgb, currentColor 22%, transparent); border-radius: 10px; }
[part~=offer]:first-child { border-color: var(--rejoinder-hue); background: color-mix(in srgb, var(--rejoinder-hue) 8%, transparent); }
[part~=offer]:has(button:hover) { background: color-mix(in srgb, var(--rejoinder-hue) 15%, transparent); }
button {
  display: flex; align-items: baseline; gap: 12px; width: 100%; padding: 8px 12px; border: 0; border-radius: 9px;
  background: none; color: inherit; font: inherit; text-align: start; cursor: pointer;
}
button:focus-visible { outline: 2px solid var(--rejoinder-hue); }
bdi { flex: 1; max-height: 12em; overflow: hidden auto; overflow-wrap: anywhere; white-space: pre-wrap; }
kbd { font: inherit; font-size: .8em; opacity: .75; white-space: nowrap; }
mark { padding: 0 3px; border-radius: 4px; outline: 1px dashed #d98a00; background: #ffb02e38; color: inherit; }
p { margin: 0; padding: 4px 0; font-size: .9em; overflow-wrap: anywhere; }
[part=nothing] { opacity: .75; }
[role=status] { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
@media (hover: none) { kbd { display: none; } }
`;

export const LABELS = {
  list: "Suggested replies",
  offered: (count) => `${count} suggested. The down arrow goes to the list.`,
  nothing: "No suggestion for this message.",
  unfilled: "Fill in before sending:",
  next: "(Tab goes to the next)",
};

function make(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export class View {
  #list = make("div", { role: "group", part: "list", hidden: "" });
  #blanks = make("p", { part: "unfilled", dir: "auto", hidden: "" });
  #nothing = make("p", { part: "nothing", dir: "auto", hidden: "" });
  #status = make("div", { role: "status" });
  #offers = [];
  #details = [];

  constructor(host, pick) {
    Object.assign(this, { host, pick, root: host.attachShadow({ mode: "open" }) });
    // Unlike a <style>, this passes a strict content security policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    this.root.adoptedStyleSheets = [sheet];
    this.root.append(this.#list, this.#blanks, this.#nothing, this.#status);
  }

  get buttons() {
    return [...this.#list.querySelectorAll("button")];
  }

  /** The line that stands in for the list, and what a screen reader says of either. */
  say({ offers, unfilled, isSilent }, labels) {
    const marks = unfilled.flatMap((name) => [make("mark", { dir: "auto" }, name), " "]);
    this.#blanks.replaceChildren(labels.unfilled, " ", ...marks, unfilled.length > 1 ? labels.next : "");
    this.#blanks.hidden = !unfilled.length;
    this.#nothing.textContent = isSilent ? labels.nothing : "";
    this.#nothing.hidden = !this.#nothing.textContent;
    this.#list.ariaLabel = labels.list;
    const line = unfilled.length ? this.#blanks : this.#nothing;
    const news = offers.length ? labels.offered(offers.length) : line.textContent;
    if (news !== this.#status.textContent) this.#status.textContent = news;
  }

  /** The focus stays on the reply that has it. Gives false if that reply has gone. */
  draw(offers) {
    if (offers.length === this.#offers.length && offers.every((each, place) => each === this.#offers[place])) return true;
    const { activeElement } = this.host.getRootNode();
    const focused = this.#offers.find((_, place) =>
      this.buttons[place] === this.root.activeElement || this.#details[place]?.contains(activeElement));
    this.#details.forEach((node) => node?.remove());
    this.#offers = offers;
    this.#details = offers.map(({ reply }) => this.host.details?.(reply));
    this.#list.replaceChildren(...offers.map((offer, place) => this.#row(offer, place)));
    this.#list.hidden = !offers.length;
    const successor = this.buttons[offers.findIndex(({ reply }) => reply.id === focused?.reply.id)];
    successor?.focus();
    return !focused || Boolean(successor);
  }

  #row(offer, place) {
    const key = `Alt+${place + 1}`;
    const pieces = piecesOf(offer.reply).map((piece, n) => n % 2 ? make("mark", {}, piece) : piece);
    const button = make("button", { type: "button", "aria-keyshortcuts": key },
      make("bdi", {}, ...pieces), make("kbd", { "aria-hidden": "true", dir: "ltr" }, key));
    button.onclick = ({ detail }) => detail > 1 || this.pick(offer); // a double click must not take the next too
    // Details stay in the page's own tree, where its style sheets reach them.
    if (this.#details[place]) this.host.append(Object.assign(this.#details[place], { slot: key }));
    return make("div", { part: "offer" }, button, make("slot", { name: key }));
  }
}
