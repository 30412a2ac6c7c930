// "Usage": what agents did with the replies that they were shown.

import { box, button, choice, count, element, fill, hint, percent, words } from "../common/dom.js";
import { Task } from "../common/task.js";
import { edit } from "./editor.js";
import { replyLink } from "./labels.js";
import { get, server } from "./server.js";

const LISTED = 100;
const CHARTED = 10;
const NO_REPORTS = "Nothing has been reported yet. Counts appear once your app tells the edge what agents send.";

// By the API's name for the order.
const LISTS = {
  shown: { name: "Most shown", by: "Shown", help: "The replies that agents are offered most.", empty: NO_REPORTS },
  edited: {
    name: "Most edited", by: "Edited", empty: "No reply has been reported as edited.",
    help: "Agents change these before they send them. Better wording would save them the trouble.",
  },
  never_sent: {
    name: "Never sent", by: "Shown", empty: "Every reply has been sent.",
    help: "No agent has sent these. One that is often shown may be wrong, or have misleading examples.",
  },
};
const COLUMNS = {
  Shown: ({ shown }) => shown,
  Sent: ({ sent }) => sent,
  Edited: ({ edited }) => edited,
  "Share sent": ({ shown, sent }) => sent && sent / Math.max(shown, sent),
};
const PARTS = {
  unchanged: ["Sent unchanged", ({ sent, edited }) => sent - edited],
  edited: ["Edited, then sent", ({ edited }) => edited],
  unsent: ["Shown, not sent", ({ shown, sent }) => Math.max(0, shown - sent)],
};

export class Usage {
  #task = new Task(server);
  #list = choice("List", Object.fromEntries(Object.entries(LISTS).map(([key, { name }]) => [key, name])), () => this.open());
  #body = box("stack");
  node = box("card stack", this.#list.node, this.#task.node, this.#body);

  open() {
    return this.#task.run(async (signal) => {
      const { by, help, empty } = LISTS[this.#list.value];
      const { total, replies } = await get("replies", { sort: this.#list.value, limit: LISTED }, signal);
      fill(this.#body, total ? [
        element("p", {}, help),
        replies[0].usage.shown ? chart(replies.slice(0, CHARTED)) : null,
        table(replies, by, async (reply) => await edit(reply) && this.open()),
        total > LISTED && hint(`These are the first ${LISTED} of ${count(total, "reply", "replies")}.`),
      ] : element("p", { className: "empty" }, empty));
    });
  }
}

function chart(replies) {
  const parts = Object.entries(PARTS);
  const longest = Math.max(...replies.map(({ usage }) => Math.max(usage.shown, usage.sent)));
  const bar = (usage) => box("bar", parts.map(([className, [name, of]]) => {
    const part = element("i", { className, title: `${name}: ${of(usage).toLocaleString()}` });
    part.style.setProperty("--share", `${100 * of(usage) / longest}%`);
    return part;
  }));
  const key = ([className, [name]]) => element("span", { className: "key" }, element("i", { className }), name);
  return element("div", { className: "stack tight", role: "img", ariaLabel: "A chart of the first rows of the table" },
    box("chart", replies.map(({ text, usage }) => [words(text), bar(usage)])),
    box("actions hint", parts.map(key)));
}

function table(replies, firstBy, onOpen) {
  const body = element("tbody");
  const kindOf = (name) => name === "Share sent" ? "number share" : "number";
  const headers = Object.keys(COLUMNS).map((name) =>
    element("th", { className: kindOf(name), scope: "col" }, button(name, () => sort(name), { className: "link" })));
  const cells = ({ usage }) => Object.entries(COLUMNS).map(([name, of]) =>
    element("td", { className: kindOf(name) }, name === "Share sent" ? percent(of(usage)) : of(usage).toLocaleString()));
  const row = (reply) => element("tr", {}, element("td", {}, replyLink(reply, () => onOpen(reply))), cells(reply));

  function sort(name) {
    const header = headers.find(({ textContent }) => textContent === name);
    const sign = header.ariaSort === "descending" ? 1 : -1;
    for (const each of headers) each.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    fill(body, replies.toSorted((a, b) => sign * (COLUMNS[name](a.usage) - COLUMNS[name](b.usage))).map(row));
  }

  sort(firstBy);
  return element("table", {},
    element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Reply"), headers)), body);
}
