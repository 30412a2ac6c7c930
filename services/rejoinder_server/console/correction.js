// From a wrong suggestion to the right reply: the question becomes one of its examples.

import { box, element, field, fill, hint, textBox, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Task } from "../common/task.js";
import { Dialog } from "./dialog.js";
import { searchBox } from "./search.js";
import { changeEach, get, getReply, server } from "./server.js";

const FOUND_AT_ONCE = 20;

/** Gives the right reply, unless the owner cancels. `others` are offered before any search. */
export function correct({ question, wrong, others, isSilenced, followsLookUp }) {
  const example = textBox({ value: question, required: true });
  const written = textBox({ oninput: () => written.value && picker.clear() });
  const picker = new Picker(others);

  async function submit() {
    const asked = example.value.trim();
    const text = written.value.trim();
    if (!picker.chosen && !text) throw new Failure("Pick a reply or write one first.");
    if (picker.chosen && text) {
      throw new Failure("You have both picked a reply and written one. Delete yours to use the picked one, or go on writing to use yours.");
    }
    // Read afresh, so that an example which someone has just added stays.
    const [right, loser] = await Promise.all([picker.chosen, wrong].map((reply) => reply && getReply(reply.id)));
    const others = ({ examples }) => examples.filter((each) => each !== asked);
    const isMoved = loser?.examples.includes(asked) && loser.id !== right?.id && loser.text !== text;
    const changes = changeEach([right, isMoved && loser].filter(Boolean),
      (reply) => ({ examples: reply === right ? [...others(reply), asked] : others(reply) }));
    if (!right) changes.add = [{ text, examples: [asked] }];
    return (await dialog.save(changes, asked))?.[0];
  }

  const caution = (text) => box("notice warn", element("p", {}, text));
  const dialog = new Dialog({
    title: "Choose the right reply",
    action: "Save",
    submit,
    content: [
      box("stack tight", field("When a customer writes something like", example),
        isSilenced && caution("This is a silenced topic. An example can let messages like it get suggestions."),
        followsLookUp && caution("A reply that you write here is suggested for these words, whatever a look-up says. " +
          "If only the wording is wrong, cancel and edit the reply instead.")),
      picker.node,
      field("Or write a new reply", written),
    ],
  });
  picker.search.autofocus = true;
  return dialog.open();
}

class Picker {
  chosen;
  #options = element("div", { className: "options", role: "radiogroup", ariaLabel: "Replies" });

  constructor(nearest) {
    const task = new Task(server);
    this.search = searchBox(() => task.run(async (signal) => {
      const q = this.search.value.trim();
      this.#list(q ? (await get("replies", { q, limit: FOUND_AT_ONCE }, signal)).replies : nearest);
    }));
    this.node = box("stack tight", element("h3", {}, "Suggest this reply"), box("row", this.search), task.node, this.#options);
    this.#list(nearest);
  }

  clear() {
    this.chosen = undefined;
    for (const radio of this.#options.querySelectorAll("input")) radio.checked = false;
  }

  /** The chosen reply stays in sight, whatever is searched for next. */
  #list(found) {
    const replies = [this.chosen, ...found.filter(({ id }) => id !== this.chosen?.id)].filter(Boolean);
    const option = (reply) => element("label", { className: "option" },
      element("input", { type: "radio", name: "reply", checked: reply === this.chosen, onchange: () => (this.chosen = reply) }),
      words(reply.text));
    fill(this.#options, replies.length ? replies.map(option) : hint("Search for other words, or write a reply below."));
  }
}
