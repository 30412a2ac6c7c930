// The calls that are most like a change and that it does not reach. The owner may add any of them.

import { box, button, element, fill, hint } from "../common/dom.js";
import { turnList } from "./labels.js";

const LAST_TURNS = 2;

export class NearCalls {
  #ticked = new Set();
  #list = box("stack tight");

  /** `find()` gives the change's effect. */
  constructor(dialog, find) {
    const show = () => dialog().run(async () => this.#show((await find()).near));
    this.node = box("stack tight", box("row", button("Widen to near calls", show, { className: "quiet" })), this.#list);
  }

  /** Each is a list of messages. */
  get chosen() {
    return [...this.#ticked];
  }

  #show(calls) {
    this.#ticked.clear();
    const option = (messages) => {
      const onchange = ({ target }) => (target.checked ? this.#ticked.add(messages) : this.#ticked.delete(messages));
      return element("label", { className: "option" }, element("input", { type: "checkbox", onchange }), turnList(messages.slice(-LAST_TURNS)));
    };
    fill(this.#list, hint(calls.length ? "Tick those that should get this reply too." : "No other sample call is near."), calls.map(option));
  }
}
