// From a wrong suggestion to the right reply, for this point of a conversation.

import { box, element, field, fill, hint, textBox, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Task } from "../common/task.js";
import { Dialog } from "./dialog.js";
import { turnList } from "./labels.js";
import { NearCalls } from "./near.js";
import { Proposals } from "./proposals.js";
import { searchBox } from "./search.js";
import { get, server } from "./server.js";

const FOUND_AT_ONCE = 20;
const LAST_TURNS = 3;

/** Gives the right reply, unless the owner cancels. `others` are offered before any search. */
export function correct({ messages, variables }, others) {
  const written = textBox({ oninput: () => written.value && picker.clear() });
  const byWords = element("input", { type: "checkbox" });
  const picker = new Picker(others);
  const followsLookUp = messages.at(-1).role === "tool";

  const proposals = new Proposals();
  const near = new NearCalls(() => dialog, () => dryRun(request()));
  const dryRun = (body) => server.call("POST", "corrections?dry_run=true", body);

  function request() {
    const text = written.value.trim();
    if (!picker.chosen && !text) throw new Failure("Pick a reply or write one first.");
    if (picker.chosen && text) {
      throw new Failure("You have both picked a reply and written one. Delete yours to use the picked one, or go on writing to use yours.");
    }
    const reply = text ? { text } : { reply: picker.chosen.id };
    return { messages, variables, by_words: byWords.checked, ...reply, ...proposals.choices };
  }

  async function submit() {
    const body = request();
    const hasNewProposals = proposals.show(await server.call("POST", "try/correction", body));
    const tried = await dryRun(body);
    const reach = tried.replaces && element("p", {}, "At this point of any conversation, “", words(tried.reply.text),
      "” will take the place of “", words(tried.replaces.text), "”.");
    const isAccepted = dialog.isAccepted(tried, reach);
    if (isAccepted && hasNewProposals) dialog.warn("Check the values and conditions above");
    if (!isAccepted || hasNewProposals) return undefined;
    const { reply } = await server.call("POST", "corrections", body);
    for (const call of near.chosen) {
      await server.call("POST", "corrections", { messages: call, variables, reply: reply.id, by_words: true });
    }
    return reply;
  }

  const dialog = new Dialog({
    title: "Choose the right reply",
    action: "Save",
    submit,
    content: [
      turnList(messages.slice(-LAST_TURNS)),
      picker.node,
      field("Or write a new reply", written),
      followsLookUp
        ? hint("Write it with this look-up's values. You will be asked which of them become placeholders.")
        : element("label", { className: "row" }, byWords, "Only when a customer says the same thing"),
      proposals.node,
      !followsLookUp && near.node,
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
