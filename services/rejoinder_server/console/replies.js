// "Replies": finding them, a page at a time.

import { box, button, choice, count, element, fill, hint } from "../common/dom.js";
import { Task } from "../common/task.js";
import { edit } from "./editor.js";
import { asText, badges, replyLink, sourceOf } from "./labels.js";
import { addSheet } from "./macros.js";
import { searchBox } from "./search.js";
import { Selection } from "./selection.js";
import { get, server } from "./server.js";
import { addSeveral } from "./several.js";
import { toast } from "./toast.js";

const PAGE = 50;
const KINDS = { live: "In use", edited: "Changed here", removed: "Removed" };

export class Replies {
  #task = new Task(server);
  #selection = new Selection(() => this.open());
  #search = searchBox(() => this.#restart());
  #kind = choice("Show", KINDS, () => {
    this.#selection.clear(); // removed replies and those in use have other actions
    this.#restart();
  });
  #label; // KEY=VALUE, to which the list is narrowed
  #narrowing = box("row");
  #offset = 0;
  #list = element("ul", { className: "listing", ariaLabel: "Replies" });
  #place = hint();
  #previous = button("Previous", () => this.#turn(-PAGE));
  #next = button("Next", () => this.#turn(PAGE));
  #pages = element("div", { className: "row spread", hidden: true }, this.#previous, this.#place, this.#next);

  node = box("card stack tight",
    box("row", this.#search,
      button("Add a sheet", () => this.#addSeveral(addSheet)),
      button("Add several", () => this.#addSeveral(addSeveral)),
      button("Add a reply", () => this.#edit(), { className: "primary" })),
    box("row", this.#kind.node, this.#narrowing),
    this.#task.node, this.#selection.task.node,
    box("", this.#selection.node, this.#list), this.#pages);

  open() {
    return this.#task.run((signal) => this.#load(signal));
  }

  async #load(signal) {
    const query = { q: this.#search.value, offset: this.#offset, limit: PAGE };
    if (this.#kind.value !== "live") query[this.#kind.value] = true;
    if (this.#label) query.metadata = this.#label;
    const { total, replies } = await get("replies", query, signal);
    if (total && !replies.length) { // the last page has just been emptied
      this.#offset = Math.floor((total - 1) / PAGE) * PAGE;
      return this.#load(signal);
    }
    const checkboxes = this.#selection.checkboxes(replies, total);
    const nothing = query.q || this.#label ? "No reply has that. Try fewer words." : "There are none.";
    fill(this.#list, total
      ? replies.map((reply, place) => this.#item(reply, checkboxes[place]))
      : element("li", {}, element("p", { className: "empty" }, nothing)));
    const [first, last] = [1, replies.length].map((place) => (this.#offset + place).toLocaleString());
    this.#place.textContent = `${first} to ${last} of ${total.toLocaleString()}`;
    this.#pages.hidden = total <= PAGE;
    this.#previous.disabled = !this.#offset;
    this.#next.disabled = this.#offset + PAGE >= total;
  }

  #item(reply, checkbox) {
    const label = ([key, values]) => [values].flat().map(asText).map((value) =>
      button(`${key}: ${value}`, () => this.#narrow(`${key}=${value}`), { className: "tag", title: "Show all with this label" }));
    const item = element("li", {}, checkbox, box("stack",
      replyLink(reply, () => this.#edit(reply)),
      box("tags", element("span", {}, sourceOf(reply)), badges(reply), Object.entries(reply.metadata).map(label))));
    item.dataset.id = reply.id;
    return item;
  }

  #narrow(label) {
    this.#label = label;
    fill(this.#narrowing, label &&
      button(`${label.replace("=", ": ")} ×`, () => this.#narrow(), { className: "tag changed", ariaLabel: "Show all labels" }));
    this.#search.focus();
    this.#restart();
  }

  #restart() {
    this.#offset = 0;
    this.open();
  }

  async #turn(step) {
    this.#offset = Math.max(0, this.#offset + step);
    await this.open();
    this.#list.querySelector("input")?.focus();
  }

  async #edit(reply) {
    if (!await edit(reply)) return;
    await this.open();
    const item = [...this.#list.children].find(({ dataset }) => reply && dataset.id === reply.id);
    (item?.querySelector(".link") ?? this.#search).focus();
  }

  async #addSeveral(openDialog) {
    const added = await openDialog();
    if (!added) return;
    toast(`Added ${count(added.length, "reply", "replies")}, as one change that History can undo.`);
    this.#restart();
  }
}
