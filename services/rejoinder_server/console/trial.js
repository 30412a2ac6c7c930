// "Try it": a conversation with the live release, and why each suggestion came.

import { Chat, variablesCard } from "../common/chat.js";
import { box, button, count, element, fill, hint, percent, words } from "../common/dom.js";
import { Task } from "../common/task.js";
import { correct } from "./correction.js";
import { edit } from "./editor.js";
import { replyLink, sourceOf } from "./labels.js";
import { get, server } from "./server.js";
import { toast } from "./toast.js";

function describe({ tool, fields }) {
  const values = Object.entries(fields).map(([key, value]) => `${key.split(".*.").at(-1)}: ${value ?? "none"}`);
  return [tool ? ["the result of ", words(tool)] : "the result", " (", words(values.join(", ")), ")"];
}

export class Trial {
  #silence = box("task stack tight");
  #greeting = new Task(server);
  #answer;

  constructor() {
    this.chat = new Chat(server, {
      destination: "This goes to your server, so don't paste a customer's words. It is kept only if you save a correction.",
      async ask(body, signal) {
        const answer = await server.call("POST", "try/conversation", body, signal);
        return { ...answer, replies: answer.replies.map((each) => ({ ...each, id: each.reply.id })) };
      },
      onAnswer: (answer) => this.#explain(answer),
      details: (suggestion) => this.#why(suggestion),
    });
    this.chat.task.node.before(this.#silence, this.#greeting.node);
    this.node = box("columns", this.chat.node, element("aside", { className: "stack" },
      box("card stack tight",
        element("h2", {}, "Try a conversation"),
        element("p", {}, "See what your agents would be offered, and why. If a suggestion is wrong, correct it on the spot."),
        hint("The percentage is its confidence: the chance that it is right.")),
      variablesCard(this.chat)));
  }

  open() {
    this.chat.focus();
    if (this.chat.messages.length) this.chat.refresh();
    // So that a missing token or an empty store shows before anything is typed.
    else this.#greeting.run((signal) => get("releases", {}, signal));
  }

  #why({ reply, by_question, is_corrected, example, records }) {
    let reason = "It suits the conversation so far.";
    if (by_question) reason = example ? ["Matched the example “", words(example), "”."] : "It matches the customer's message.";
    if (is_corrected) reason = "It was chosen as a correction, for a call like this one.";
    const reported = records.map((record) => [" It reports ", describe(record), "."]);
    return box("why", hint(reason, reported, ` ${sourceOf(reply)}.`), box("row",
      button("Edit", () => this.#edit(reply), { className: "quiet" }),
      button("Wrong reply?", () => this.#correct(reply), { className: "quiet" })));
  }

  #explain(answer) {
    this.#answer = answer;
    if (!answer) return fill(this.#silence);
    this.#greeting.cancel();
    const { replies, reason, runners_up: [nearest], removed, threshold, ruled_out } = answer;
    const link = (reply) => replyLink(reply, () => this.#edit(reply));
    return fill(this.#silence,
      removed && hint("A removed reply would have come first: ", link(removed)),
      ruled_out.length && element("details", { open: !replies.length },
        element("summary", {}, `${count(ruled_out.length, "reply", "replies")} would not be true here`),
        ruled_out.map(({ text, cause, record }) =>
          hint("“", words(text), "” was ruled out", record && [" by ", describe(record)], `: ${cause}.`))),
      reason === "poor_match" && nearest && !removed && hint(
        `The nearest reply has ${percent(nearest.confidence)} confidence, and needs ${percent(threshold)}: `,
        link(nearest.reply)),
      !replies.length && !["silenced", "automatic"].includes(reason) && box("row", button("Give it a reply", () => this.#correct())));
  }

  async #edit(reply) {
    if (await edit(reply)) await this.#again();
  }

  async #correct(wrong) {
    const { replies, runners_up } = this.#answer;
    const others = [...replies, ...runners_up].map(({ reply }) => reply).filter(({ id }) => id !== wrong?.id);
    if (!await correct(this.chat.conversation, others)) return;
    await this.#again();
    toast("Saved. That reply now comes first here.");
  }

  #again() {
    this.chat.focus();
    return this.chat.refresh();
  }
}
