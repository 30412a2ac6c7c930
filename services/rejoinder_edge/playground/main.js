// The playground: a conversation with this edge, and what each call cost.

import { Chat, variablesCard } from "../common/chat.js";
import { element, fill } from "../common/dom.js";
import { Service } from "../common/service.js";
import { keyPrompt } from "../common/unlock.js";
import { Clusters } from "./clusters.js";
import { Figures } from "./figures.js";

// The key stays in memory only, so that it goes when the tab does.
const edge = new Service("edge", keyPrompt({
  title: "This edge needs its key",
  label: "API key",
  help: "It is the REJOINDER_API_KEY that the edge was started with.",
}));
const figures = new Figures();
const clusters = new Clusters(edge);

const chat = new Chat(edge, {
  destination: "What you write here goes to the edge, and no further.",
  async ask(body, signal) {
    const started = performance.now();
    const answer = await edge.call("POST", "respond", body, signal);
    return { ...answer, milliseconds: performance.now() - started };
  },
  onAnswer(answer) {
    figures.show(answer);
    if (answer) clusters.refresh(answer.stats.clusters);
    else clusters.mark([]);
  },
});

fill(document.querySelector("main"), chat.node,
  element("aside", { className: "stack" }, variablesCard(chat), figures.node, clusters.node));
chat.focus();
clusters.refresh([]);
