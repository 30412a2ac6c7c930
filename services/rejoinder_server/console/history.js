// "History": the latest changes to the replies, any of which can be undone.

import { box, button, count, element, fill, hint, ignoringDoubleClicks, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Task } from "../common/task.js";
import { get, server } from "./server.js";
import { toast } from "./toast.js";

const DEEDS = { examples: "examples changed", metadata: "labels changed", corrected: "given a correction", uncorrected: "lost a correction" };
const STATES = { undone: "Nothing left to undo", overwritten: "Changed again since. Undo the later change first" };

export class History {
  #task = new Task(server);
  #undoing = new Task(server);
  #isBusy = false;
  #list = element("ul", { className: "listing", ariaLabel: "Changes", tabIndex: -1 });
  node = box("card stack tight", hint("The last hundred changes, newest first. An undo is a change too, so it can be taken back."),
    this.#task.node, this.#undoing.node, this.#list);

  open() {
    fill(this.#list); // or the first "Undo" would be for an older change, until the list has come
    return this.#load();
  }

  #load() {
    return this.#task.run(async (signal) => {
      const changes = await get("changes", {}, signal);
      fill(this.#list, changes.length
        ? changes.map((change) => this.#item(change))
        : element("li", {}, element("p", { className: "empty" }, "Nothing has been changed here yet.")));
    });
  }

  #item({ id, at, total, replies, state }) {
    const when = new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const lines = [replies.map(line), total > replies.length && hint(`These are the first ${replies.length}.`)];
    const summary = element("summary", {}, `${count(total, "reply", "replies")}: ${deeds(replies.flatMap(({ did }) => did))}`);
    const undo = ignoringDoubleClicks(() => this.#undo(id));
    return element("li", {},
      box("stack", total > 1 ? element("details", {}, summary, lines) : lines, hint(when)),
      state === "standing" ? box("", button("Undo", undo)) : hint(STATES[state]));
  }

  #undo(id) {
    if (this.#isBusy) return;
    this.#undoing.run(async () => {
      this.#isBusy = true;
      try {
        const { total } = await server.call("POST", `changes/${id}/undo`);
        toast(total ? `Undone, for ${count(total, "reply", "replies")}.` : "It has been undone already.");
      } catch (error) {
        throw error.status === 409 ? new Failure("Someone has changed it again since, so nothing was undone.") : error;
      } finally {
        this.#isBusy = false;
        await this.#load();
        this.#list.focus();
      }
    });
  }
}

const deeds = (did) => [...new Set(did)].map((deed) => DEEDS[deed] ?? deed).join(", ") || "saved";

const line = ({ did, before, after, questions }) => element("p", { className: "deed" }, element("b", {}, `${deeds(did)}: `),
  did.includes("reworded") && [element("del", {}, words(before)), " → "], words(after ?? before),
  questions.map((question) => element("span", { className: "hint" }, " For “", words(question), "”")));
