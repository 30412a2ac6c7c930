// A form over the page. It stays open, with all that was typed, until its action has succeeded.

import { box, button, element, fill, form, hint, words } from "../common/dom.js";
import { Task } from "../common/task.js";
import { saveChanges, server } from "./server.js";

const SHOWN_QUESTIONS = 5;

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

  /** Saves, unless there is a new warning to read first. A `moved` question is meant to move. */
  async save(changes, moved) {
    const found = await server.call("POST", "try/changes", changes);
    const takeovers = found.map((each) => unexpected(each, moved)).filter(({ questions }) => questions.length);
    const summary = JSON.stringify(takeovers.map(({ reply, questions }) => [reply.id, questions]));
    if (!takeovers.length || summary === this.#warnedOf) return saveChanges(changes);
    this.#warnedOf = summary;
    return this.warn("This takes questions from another reply", takeovers.map(lostQuestions),
      hint("If that is not what you want, make the example more specific."));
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

/** Losing one of its built examples is always worth a word. */
const unexpected = ({ reply, questions }, moved) =>
  ({ reply, questions: questions.filter((each) => each !== moved || reply.source_examples.includes(each)) });

function lostQuestions({ reply, questions }) {
  const more = questions.length - SHOWN_QUESTIONS;
  return box("", element("p", {}, "“", words(reply.text), "” would no longer come first for:"),
    element("ul", {}, questions.slice(0, SHOWN_QUESTIONS).map((each) => element("li", {}, words(each))),
      more > 0 && element("li", {}, `and ${more} more`)));
}
