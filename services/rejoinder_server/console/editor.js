// Adding or changing one reply: its wording, examples and labels (which the API calls metadata).

import { box, button, count, element, fill, hint, words } from "../common/dom.js";
import { Rows } from "../common/rows.js";
import { Failure } from "../common/service.js";
import { Task } from "../common/task.js";
import { Dialog, saveOnceSeen } from "./dialog.js";
import { asText, badges, sourceOf, turnList } from "./labels.js";
import { NearCalls } from "./near.js";
import { changeEach, get, getReply, server } from "./server.js";
import { toast } from "./toast.js";
import { Wording } from "./wording.js";

const SEARCHED_CHARACTERS = 200;
const BLANK = { text: "", examples: [], source_examples: [], metadata: {} };

/** Gives something true if a change was made. Without a reply, it adds one. */
export async function edit(reply) {
  const done = await new Editor(reply).dialog.open();
  if (done) toast(done);
  return done;
}

class Editor {
  constructor(reply) {
    const { text, examples, source_examples, metadata } = (this.shown = reply ?? BLANK);
    this.latest = reply;
    this.wording = new Wording(text);
    this.wording.box.autofocus = true;
    this.examples = new Rows({ noun: "example", columns: ["Example"], values: (reply ? examples : [""]).map((each) => [each]) });
    const labels = Object.entries(metadata).map(([key, value]) => [key, asText(value)]);
    this.labels = new Rows({ noun: "label", columns: ["Label", "Value"], values: labels });
    this.near = new NearCalls(() => this.dialog, () => server.call("POST", "try/effect", this.#changes()));
    this.before = this.#fields();
    const part = (title, help, ...content) => box("stack tight", element("h3", {}, title), hint(help), content);
    this.dialog = new Dialog({
      title: reply ? "Edit reply" : "Add a reply",
      action: "Save",
      submit: () => this.#guarded(() => this.#save()),
      extras: reply && this.#extras(reply),
      content: [
        reply && origin(reply),
        this.wording.node,
        part("Examples", "Things that a customer might write, for which this is the right reply.",
          builtExamples(source_examples), this.examples.node, this.near.node),
        reply?.corrections && part("Corrections", "The conversations that were given this reply. They stay on the server.",
          correctedCalls(reply)),
        part("Labels", "Your app can filter by these, which it knows as metadata. Devices can read them.", this.labels.node),
      ],
    });
  }

  #extras({ removed, edited, file }) {
    const action = (label, change, done, question) => button(label, () => {
      if (question && !confirm(question)) return;
      this.dialog.run(() => this.#guarded(async () => {
        const [saved] = await saveOnceSeen(label, changeEach([this.latest], change)) ?? [];
        return saved && done(saved);
      }));
    });
    const withEdits = (change) => () => ({ ...this.#changed(), ...change });
    return [
      removed
        ? action("Restore", withEdits({ removed: false }), (saved) => outcome("Restored", saved))
        : action("Remove", withEdits({ removed: true }), () => "Removed. You can restore it from the removed replies."),
      edited && file !== null && action("Reset", () => ({ reset: true }), () => "Reset to what its file says.",
        "Drop the wording, examples, labels and corrections that were given here?"),
    ];
  }

  #fields() {
    const labels = this.labels.values.map(([key, text]) => [key.trim(), text]);
    const metadata = Object.fromEntries(labels.map(([key, text]) => [key, asValue(text, this.shown.metadata[key])]));
    const typed = this.examples.values.map(([each]) => each.trim());
    const widened = this.near.chosen.map((messages) => messages.at(-1).content);
    return { text: this.wording.box.value, examples: [...typed, ...widened], metadata };
  }

  /** Only these are sent, so another person's change to the rest stays. */
  #changed() {
    const fields = this.#fields();
    if (Object.keys(fields.metadata).length < this.labels.values.length || "" in fields.metadata) {
      throw new Failure("Give each label a name of its own, and save again.");
    }
    const differs = ([name, value]) => JSON.stringify(value) !== JSON.stringify(this.before[name]);
    const changed = Object.fromEntries(Object.entries(fields).filter(differs));
    if (changed.examples && this.latest) changed.examples = merged(this.before.examples, changed.examples, this.latest.examples);
    if (changed.metadata && this.latest) changed.metadata = mergedLabels(this.before.metadata, changed.metadata, this.latest.metadata);
    return changed;
  }

  #changes() {
    const changed = this.#changed();
    return this.latest ? changeEach([this.latest], () => changed) : { add: [changed] };
  }

  async #save() {
    if (await this.#findsUnanswered()) return undefined;
    const fields = this.#fields();
    const changes = this.#changes();
    try {
      const [saved] = await this.dialog.save(changes) ?? [];
      return saved && outcome("Saved", saved);
    } catch (error) {
      const mayHaveArrived = !error.status || error.status >= 500;
      if (mayHaveArrived && !this.latest) this.unanswered = fields;
      throw error;
    }
  }

  /** The server knows a repeated addition by its wording, so one that is reworded first would be a second reply. */
  async #findsUnanswered() {
    const sent = this.unanswered;
    if (!sent || sent.text === this.wording.box.value) return false;
    const { replies } = await get("replies", { q: sent.text.slice(0, SEARCHED_CHARACTERS), edited: true });
    this.unanswered = undefined;
    this.latest = replies.find(({ text, file }) => text === sent.text && file === null);
    if (!this.latest) return false;
    this.before = sent;
    this.dialog.warn("Your earlier wording was saved after all", element("p", {}, words(sent.text)),
      hint("If you go ahead, that reply is changed, and no second one is added."));
    return true;
  }

  /** If someone got there first, shows their version, after which the owner may go ahead. */
  async #guarded(action) {
    try {
      return await action();
    } catch (error) {
      const theirs = error.status === 409 && this.latest && await getReply(this.latest.id);
      if (!theirs || theirs.version === this.latest.version) throw error;
      this.dialog.warn("Someone else has just changed this reply", differences(this.latest, theirs),
        hint("Nothing was saved. Cancel to keep theirs. If you go ahead, the parts that you changed replace theirs, and the other examples and labels of both stay."));
      this.latest = theirs;
      return undefined;
    }
  }
}

/** My examples, with what someone else has added or dropped since we both saw `before`. */
function merged(before, mine, theirs) {
  const isKept = (each) => !before.includes(each) || (mine.includes(each) && theirs.includes(each));
  return [...new Set([...theirs, ...mine])].filter(isKept);
}

/** Their labels, with those that I have added, changed or dropped since we both saw `before`. */
function mergedLabels(before, mine, theirs) {
  const [seen, own, labels] = [before, mine, theirs].map((each) => new Map(Object.entries(each)));
  for (const key of seen.keys()) {
    if (!own.has(key)) labels.delete(key);
  }
  for (const [key, value] of own) {
    if (JSON.stringify(value) !== JSON.stringify(seen.get(key))) labels.set(key, value);
  }
  return Object.fromEntries(labels);
}

function correctedCalls({ id }) {
  const task = new Task(server);
  const list = element("ul", { className: "calls", ariaLabel: "Corrections", tabIndex: 0 });
  task.run(async (signal) => {
    const corrections = await get("corrections", { reply: id }, signal);
    fill(list, corrections.map(({ messages, withheld_for }) => element("li", {}, turnList(messages),
      withheld_for.length && hint("Devices do not get this one until the reply is reworded without: ", words(withheld_for.join(", "))))));
  });
  return [task.node, list];
}

function outcome(verb, { removed, orphaned, examples, corrections, source_text }) {
  if (removed) return `${verb}, but this reply is removed. Agents will not have it until you restore it.`;
  // With both its own wording and examples, a reply needs nothing from the release.
  const standsAlone = corrections || (examples.length && source_text !== null);
  if (orphaned && !standsAlone) return `${verb}, but the live release no longer has this reply. To be sure that agents have it, add it as a new one.`;
  return `${verb}. Agents will have it in a moment.`;
}

/** A number or a list stays one, if the text still reads as JSON. */
function asValue(text, before) {
  if (before === undefined || typeof before === "string") return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function origin(reply) {
  const { id, usage, source_text } = reply;
  return box("stack tight",
    box("tags", `${sourceOf(reply)} · id ${id} · shown ${count(usage.shown, "time")}, sent ${usage.sent.toLocaleString()}`,
      badges(reply)),
    source_text !== null && hint("Its file says: ", words(source_text)));
}

const builtExamples = (examples) => examples.length && element("details", {},
  element("summary", {}, `${count(examples.length, "example")} from its file, which can be changed only there`),
  element("ul", {}, examples.map((each) => element("li", {}, words(each)))));

function differences(mine, theirs) {
  const parts = {
    Wording: ({ text }) => text,
    Examples: ({ examples }) => examples.join("; "),
    Labels: ({ metadata }) => Object.entries(metadata).map(([key, value]) => `${key}: ${asText(value)}`).join("; "),
    Status: ({ removed }) => removed ? "removed" : "in use",
  };
  return Object.entries(parts).filter(([, of]) => of(mine) !== of(theirs))
    .map(([name, of]) => element("p", {}, element("b", {}, `${name} now: `), words(of(theirs) || "none")));
}
