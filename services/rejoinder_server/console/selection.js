// The replies that are ticked, on whichever page, and what can be done to them together.

import { box, button, count, element, fill } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Task } from "../common/task.js";
import { confirmed, saveOnceSeen } from "./dialog.js";
import { changeEach, saveChanges, server } from "./server.js";
import { rewordSeveral } from "./several.js";
import { toast } from "./toast.js";

const some = (replies) => count(replies.length, "reply", "replies");

export class Selection {
  task = new Task(server);
  total = 0;
  #ticked = new Map();
  #page = new Map(); // from a checkbox to its reply
  #all = element("input", { type: "checkbox", ariaLabel: "Select all on this page", onchange: () => this.#tickPage() });
  #isBusy = false;
  #summary = element("span");
  #actions = box("row");
  node = box("selection row", element("label", {}, this.#all, this.#summary), this.#actions);

  constructor(reload) {
    this.reload = reload;
  }

  /** A checkbox for each reply of a new page. */
  checkboxes(replies, total) {
    this.total = total;
    this.#page = new Map(replies.map((reply) => {
      if (this.#ticked.has(reply.id)) this.#ticked.set(reply.id, reply);
      const onchange = ({ target }) => this.#tick([reply], target.checked);
      return [element("input", { type: "checkbox", ariaLabel: `Select: ${reply.text.slice(0, 80)}`, onchange }), reply];
    }));
    this.#draw();
    return [...this.#page.keys()];
  }

  clear() {
    this.#ticked.clear();
    this.#draw();
  }

  #untick() {
    this.clear();
    this.#all.focus();
  }

  #tickPage() {
    this.#tick(this.#page.values(), this.#all.checked);
  }

  #tick(replies, isTicked) {
    for (const reply of replies) {
      if (isTicked) this.#ticked.set(reply.id, reply);
      else this.#ticked.delete(reply.id);
    }
    this.#draw();
  }

  #draw() {
    const ticked = [...this.#ticked.values()];
    for (const [checkbox, { id }] of this.#page) checkbox.checked = this.#ticked.has(id);
    this.#all.checked = this.#page.size > 0 && [...this.#page.keys()].every(({ checked }) => checked);
    const unseen = ticked.length - [...this.#page.keys()].filter(({ checked }) => checked).length;
    const selected = `${ticked.length} selected${unseen ? `, ${unseen} not on this page` : ""}`;
    this.#summary.textContent = ticked.length ? selected : count(this.total, "reply", "replies");
    const edited = ticked.filter((reply) => reply.edited);
    const isRemoved = ticked[0]?.removed;
    fill(this.#actions, ticked.length && [
      button(isRemoved ? "Restore" : "Remove", () => this.#setRemoved(ticked, !isRemoved)),
      button("Reword", async () => this.#done("Reworded", await rewordSeveral(ticked))),
      button("Reset", () => this.#reset(edited), { disabled: !edited.length }),
      button("Select none", () => this.#untick(), { className: "quiet" }),
    ]);
  }

  #setRemoved(replies, removed, isUndo = false) {
    if (this.#isBusy) return; // a double click
    this.task.run(async () => {
      this.#isBusy = true;
      const save = removed && !isUndo ? (changes) => saveOnceSeen("Remove", changes) : saveChanges;
      const saved = await this.#save(replies, { removed }, save).finally(() => (this.#isBusy = false));
      this.#done(removed ? "Removed" : "Restored", saved, () => this.#setRemoved(saved, !removed, true));
    });
  }

  async #reset(replies) {
    const added = replies.filter(({ file, orphaned }) => file === null || orphaned);
    const text = "This drops the wording, examples, labels and corrections that were given here." +
      (added.length ? ` It deletes ${some(added)} that no file has.` : "");
    this.#done("Reset", await confirmed(`Reset ${some(replies)}?`, text, "Reset", () => this.#save(replies, { reset: true })));
  }

  async #save(replies, change, save = saveChanges) {
    try {
      return await save(changeEach(replies, () => change));
    } catch (error) {
      if (error.status !== 409) throw error;
      this.reload();
      throw new Failure("Someone else has just changed one of these, so nothing was done. Look at the list, and choose again.");
    }
  }

  async #done(verb, replies, undo) {
    if (!replies) return;
    toast(`${verb} ${some(replies)}.`, undo);
    this.clear();
    await this.reload();
    this.#all.focus();
  }
}
