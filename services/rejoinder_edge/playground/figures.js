// The figures of the last call, each with what it means.

import { count, element, fill, hint, percent } from "../common/dom.js";

export const size = (bytes) => bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export class Figures {
  #body = element("div");
  node = element("section", { className: "card stack tight", ariaLabel: "Last call" },
    element("h2", {}, "Last call"), this.#body);

  constructor() {
    this.show();
  }

  show(answer) {
    fill(this.#body, answer
      ? element("dl", {}, figuresOf(answer).map(figure))
      : hint("Send a message to see what its suggestions cost."));
  }
}

function figuresOf({ milliseconds, stats, degraded, replies }) {
  const { scored, fetches, bytes_fetched } = stats;
  return [
    ["Time", `${milliseconds.toFixed(1)} ms`, "From this page to the edge, and back."],
    ["Compared", scored.toLocaleString(), "Stored replies and examples that were scored."],
    ["Downloaded", fetches ? size(bytes_fetched) : "Nothing", fetches
      ? `${count(fetches, "request")} to the server for replies, without your text.`
      : "This call fetched no replies from the server."],
    degraded && ["Search", "Incomplete", "The server was out of reach, so a better reply may exist."],
    replies.length && ["Confidence", percent(replies[0].confidence),
      "The chance that the best reply is right."],
  ].filter(Boolean);
}

const figure = ([name, value, meaning]) => element("div", {},
  element("dt", {}, name),
  element("dd", { className: "figure" }, value),
  element("dd", { className: "hint" }, meaning));
