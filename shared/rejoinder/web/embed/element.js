// <rejoinder-suggestions>: suggestions for the reply box that it is attached to.

import { blanksIn } from "./blanks.js";
import { editorOf } from "./boxes.js";
import { Client } from "./client.js";
import { fits, offersFor } from "./offers.js";
import { Reporter, textOf } from "./reporter.js";
import { LABELS, View } from "./view.js";

const TYPING_PAUSE_MS = 120;
const RETRY_MS = [500, 1000, 2000, 4000, 8000];
const NO_CONVERSATION = { messages: [] };

// Node has no elements, and must still be able to import the client.
export class RejoinderSuggestions extends (globalThis.HTMLElement ?? class {}) {
  static observedAttributes = ["for", "edge", "app-key"];

  #view = new View(this, (offer) => this.#insert(offer));
  #reporter = new Reporter((report) => this.#client().feedback(report).catch((error) => this.#tell("error", error)));
  #conversation = NO_CONVERSATION;
  #text = "";
  #offers = [];
  #missing = []; // the names that have lacked a value
  #unfilled = [];
  #answer; // what the agent sent, unless the customer has written since
  #failures = 0;
  #asking;
  #timer;
  #notBefore = 0;
  #listening;

  get conversation() {
    return this.#conversation;
  }

  set conversation(given) {
    const json = JSON.stringify({ ...NO_CONVERSATION, ...given });
    if (json === JSON.stringify(this.#conversation)) return;
    this.#conversation = JSON.parse(json); // a copy, or a list that the page adds to would seem unchanged
    this.#reporter.follow(this.#conversation);
    const last = this.#conversation.messages.at(-1);
    this.#answer = last?.role === "assistant" ? textOf(last) : undefined;
    this.#restart();
  }

  /** The names of the blanks that the box still has. */
  get unfilled() {
    return [...new Set(this.#blanks().map(({ name }) => name))];
  }

  connectedCallback() {
    if (Object.hasOwn(this, "conversation")) { // it was set before this module had loaded
      const { conversation } = this;
      delete this.conversation;
      this.conversation = conversation;
    }
    const { signal } = (this.#listening = new AbortController());
    const on = (target, type, handle) => target.addEventListener(type, handle, { signal, capture: true });
    // On the document, so that the page can replace its box, and so that we hear before its editor.
    const onBox = (type, handle) => on(document, type, (event) => event.composedPath().includes(this.#box) && handle(event));
    // A script can change the text with no `input`.
    for (const type of ["input", "keyup", "focusin"]) onBox(type, () => this.#onEdit());
    onBox("keydown", (event) => this.#onKey(event, -1));
    on(this.#view.root, "keydown", (event) => {
      const place = this.#view.buttons.indexOf(event.target);
      if (place >= 0) this.#onKey(event, place);
    });
    on(this.getRootNode(), "submit", ({ target }) => target.contains(this.#box) && !this.unfilled.length && this.sent());
    on(window, "pagehide", () => this.#reporter.leave());
    const sizes = new ResizeObserver(() => this.#noteShown());
    sizes.observe(this);
    signal.onabort = () => sizes.disconnect();
    this.#restart();
  }

  disconnectedCallback() {
    this.#listening.abort();
    this.#cancel();
    this.#box?.setCustomValidity?.("");
    this.#reporter.leave();
  }

  attributeChangedCallback() {
    this.#restart();
  }

  /** For a page that neither submits a form nor adds the agent's message to `conversation`. */
  sent(text = this.#editor?.text ?? "") {
    if (!text.trim()) return;
    this.#reporter.finish(text);
    this.#answer = text;
    this.#restart();
  }

  /** Inserts the suggestion in that place, counting from 0, if there is one. */
  choose(place) {
    if (this.#offers[place]) this.#insert(this.#offers[place]);
  }

  /** Reads the box, and asks the edge again. */
  async refresh() {
    this.#cancel();
    this.#read();
    const [text, { turn }] = [this.#text, this.#reporter];
    // A page may take a while to clear the box of a message that was sent.
    const isDone = this.#answer !== undefined && ["", this.#answer.trim()].includes(text.trim());
    const isWanted = this.#editor && this.#conversation.messages.length && !isDone;
    if (!this.isConnected || !isWanted || this.#unfilled.length) return this.#offer([]);
    const { signal } = (this.#asking = new AbortController());
    try {
      const offers = await offersFor(this.#client(), this.#conversation, text, turn, signal);
      if (signal.aborted) return;
      this.#failures = 0;
      this.#offer(offers, !offers.length && !text);
    } catch (error) {
      if (!signal.aborted) this.#onFailure(error);
    }
  }

  get #box() {
    return this.box ?? this.getRootNode().getElementById?.(this.getAttribute("for"));
  }

  get #editor() {
    return this.#box && editorOf(this.#box);
  }

  get #labels() {
    return { ...LABELS, ...this.labels };
  }

  #client() {
    return this.client ?? new Client({ edge: this.getAttribute("edge") ?? undefined, key: this.getAttribute("app-key") });
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(`rejoinder-${type}`, { detail, bubbles: true, composed: true }));
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#asking?.abort();
  }

  #refreshIn(milliseconds) {
    this.#cancel();
    this.#timer = setTimeout(() => this.refresh(), Math.max(milliseconds, this.#notBefore - performance.now()));
  }

  /** Not at once, since the page may be about to clear its box or set another property. */
  #restart() {
    this.#offer([]);
    this.#refreshIn(0);
  }

  #onFailure(error) {
    this.#offer([]);
    this.#notBefore = performance.now() + (error.retryAfter ?? 0);
    const wouldFailAgain = [413, 422].includes(error.status);
    if (!wouldFailAgain) this.#refreshIn(RETRY_MS[this.#failures++] ?? RETRY_MS.at(-1));
    this.#tell("error", error);
  }

  #onEdit() {
    if (this.#editor.text === this.#text) return;
    this.#read();
    this.#refreshIn(TYPING_PAUSE_MS);
  }

  /** Narrows the offers without waiting for the edge, and keeps the page told of blanks. */
  #read() {
    const [before, wasUnfilled] = [this.#text, this.#unfilled];
    [this.#text, this.#unfilled] = [this.#editor?.text ?? "", this.unfilled];
    const keepsStart = ({ start }) => before.slice(0, start) === this.#text.slice(0, start);
    this.#offer(this.#offers.filter((offer) => keepsStart(offer) && fits(offer, this.#text) && !this.#unfilled.length));
    if (String(wasUnfilled) === String(this.#unfilled)) return;
    const names = this.#unfilled;
    this.toggleAttribute("data-unfilled", names.length > 0);
    this.#box?.setCustomValidity?.(names.length ? `${this.#labels.unfilled} ${names.join(", ")}` : "");
    this.#tell("unfilled", names);
  }

  /** `isSilent` lets the agent tell that nothing is coming, and start to write. */
  #offer(offers, isSilent = false) {
    this.#offers = offers;
    this.#view.say({ offers, unfilled: this.#unfilled, isSilent }, this.#labels);
    if (!this.#view.draw(offers)) this.#box?.focus();
    this.#noteShown();
  }

  #noteShown() {
    if (this.#offers.length && this.offsetHeight) this.#offers.forEach(({ reply }) => this.#reporter.turn.show(reply));
  }

  #blanks() {
    return blanksIn(this.#editor?.text ?? "", this.#missing);
  }

  #insert({ reply, start }) {
    const editor = this.#editor;
    this.#missing = [...new Set([...this.#missing, ...reply.missing ?? []])];
    this.#reporter.turn.pick(reply);
    const gap = /[^\s。！？]/u.test(editor.text[start - 1] ?? "") ? " " : "";
    this.#offer([]);
    editor.replace(Math.min(start, editor.text.length), editor.text.length, gap + reply.text);
    this.#tell("insert", reply);
    this.#read();
    const [blank] = this.#blanks();
    if (blank) editor.select(blank.start, blank.end);
    this.#refreshIn(0);
  }

  /** `place` is that of the offer with the focus, or -1 for the box. */
  #onKey(event, place) {
    if (event.isComposing || event.keyCode === 229 || event.ctrlKey || event.metaKey) return;
    const action = event.altKey ? this.#shortcut(event) : this.#move(event, place);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  #shortcut({ key, code }) {
    const offer = this.#offers[code.match(/^Digit(\d)$/)?.[1] - 1];
    const isTyping = /^[#@|]$/.test(key); // as with Option on some Mac keyboards
    return offer && !isTyping && (() => this.#insert(offer));
  }

  #move({ key, shiftKey }, place) {
    const [editor, { buttons }] = [this.#editor, this.#view];
    if (key === "Tab" && place < 0) {
      const [from, to] = editor.selection;
      const blank = shiftKey ? this.#blanks().findLast(({ end }) => end <= from) : this.#blanks().find(({ start }) => start >= to);
      return blank && (() => editor.select(blank.start, blank.end));
    }
    if (shiftKey || !buttons.length) return undefined;
    if (key === "Escape") return () => this.#offer([]);
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (!step) return undefined;
    if (place >= 0) return () => (buttons[place + step] ?? editor.box).focus();
    // In the box, an arrow moves the caret for as long as it can move.
    const [from, to] = editor.selection;
    if (step > 0) return from === editor.text.length && (() => buttons[0].focus());
    const isAbove = this.getBoundingClientRect().top < editor.box.getBoundingClientRect().top;
    return isAbove && to === 0 && (() => buttons.at(-1).focus());
  }
}
