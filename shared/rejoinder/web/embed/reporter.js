// Follows the conversations that an agent goes through, and sends each turn's feedback once.

import { Turn } from "./turn.js";

const MOST_OPEN = 100;

export class Reporter {
  turn = new Turn();
  #open = new Map(); // the turns that the agent has left, and may come back to
  #id;
  #said;

  constructor(send) {
    this.send = send;
  }

  /** A turn ends when the conversation gains a message from the agent. */
  follow({ id, messages }) {
    id ??= JSON.stringify(messages[0]);
    const sent = messages.filter(({ role }) => role === "assistant").map(textOf).filter(Boolean);
    const said = JSON.stringify([sent.length, sent.at(-1)]);
    if (id !== this.#id) {
      this.leave();
      this.#open.set(this.#id + this.#said, this.turn);
      if (this.#open.size > MOST_OPEN) this.#open.delete(this.#open.keys().next().value);
      this.turn = this.#open.get(id + said) ?? new Turn();
      this.#open.delete(id + said);
    } else if (said !== this.#said) {
      this.finish(sent.at(-1));
    }
    [this.#id, this.#said] = [id, said];
  }

  leave() {
    this.turn.reports().forEach(this.send);
  }

  finish(text) {
    this.turn.reports(text).forEach(this.send);
    this.turn = new Turn();
  }
}

/** A bare tool call has none. */
export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : String(content ?? "");
