// A form over the page. It stays open, with all that was typed, until its action has succeeded.

import { box, button, element, fill, form } from "../common/dom.js";
import { Task } from "../common/task.js";
import { describeEffect, movedCalls } from "./effect.js";
import { saveChanges, server } from "./server.js";

export class Dialog {
  task = new Task(server);
  #warning = element("div", { className: "task", role: "alert", tabIndex: -1 });
  #warnedOf = "";
  #closed = Promise.withResolvers();

  /** `submit()` gives the dialog's result, or nothing to keep it open. */
  constructor({ title, action, submit, content, extras, className = "" }) {
    this.action = action;
    this.submitter = element("button", { className: "primary" }, action);
    const dismiss = (event) => {
      event.preventDefault();
      if (!this.#hasTyping() || confirm("Close this, and lose what you typed?")) this.#close();
    };
    this.node = element("dialog", { className, ariaLabel: title, oncancel: dismiss },
      form({ className: "stack" }, () => this.run(submit),
        element("h2", {}, title), content, this.#warning, this.task.node,
        box("actions", extras && box("row apart", extras), button("Cancel", dismiss), this.submitter)));
    // The second of a double click would answer a warning that the first has only just brought up.
    this.node.addEventListener("click", (event) => {
      if (event.detail < 2 || !event.target.closest(".actions")) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true });
    // A browser lets a page refuse `cancel` only once in a row.
    this.node.onkeydown = (event) => {
      if (event.key === "Escape" && !event.isComposing) dismiss(event);
    };
  }

  /** Gives a promise of the result, which is undefined if the owner cancels. */
  open() {
    document.body.append(this.node);
    this.node.showModal();
    this.untouched = this.#typed();
    window.onbeforeunload = (event) => {
      if (this.#hasTyping()) event.preventDefault();
    };
    return this.#closed.promise;
  }

  run(action) {
    if (this.submitter.ariaDisabled) return;
    this.task.run(async () => {
      this.submitter.ariaDisabled = "true";
      try {
        const result = await action();
        if (result) this.#close(result);
      } finally {
        this.submitter.ariaDisabled = null;
      }
    });
  }

  /** Saves, unless it would change other calls in a way that the owner has not seen yet. */
  async save(changes) {
    return this.isAccepted(await server.call("POST", "try/effect", changes)) ? saveChanges(changes) : undefined;
  }

  /** Shows an effect the first time that it is given. `reach` says what the sample cannot show. */
  isAccepted(effect, reach) {
    const seen = JSON.stringify([movedCalls(effect), reach?.textContent]);
    if (!(reach || movedCalls(effect).length) || seen === this.#warnedOf) return true;
    this.#warnedOf = seen;
    this.warn("This also changes other calls", reach, movedCalls(effect).length && describeEffect(effect));
    return false;
  }

  warn(title, ...content) {
    fill(this.#warning, box("notice warn stack tight", element("h3", {}, title), content));
    this.submitter.textContent = `${this.action} anyway`;
    this.#warning.focus(); // or a second Enter would go ahead, with the warning unread
    this.submitter.scrollIntoView({ block: "nearest" });
  }

  #typed() {
    return JSON.stringify([...this.node.querySelectorAll("textarea")].map(({ value }) => value).filter(Boolean));
  }

  #hasTyping() {
    return this.node.open && this.#typed() !== this.untouched;
  }

  #close(result) {
    this.node.close();
    this.node.remove();
    this.#closed.resolve(result);
  }
}

export const confirmed = (title, text, action, submit) =>
  new Dialog({ title, action, submit, className: "narrow", content: element("p", {}, text) }).open();

/** For a button that has no dialog: one comes up only if there is an effect to see. */
export async function saveOnceSeen(action, changes) {
  const effect = await server.call("POST", "try/effect", changes);
  if (!movedCalls(effect).length) return saveChanges(changes);
  const submit = () => saveChanges(changes);
  return new Dialog({ title: "This changes what agents are offered", action, submit, content: describeEffect(effect) }).open();
}
