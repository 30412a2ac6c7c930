// A Chatwoot dashboard app. It cannot write in Chatwoot's reply box, so it copies.

import { box, notice, onReply, panel, show } from "./desk.js";

const ASK_EVERY_MS = 1000; // Chatwoot pushes no new messages
// By `message_type`. Activity lines are 2, and 3 is for greetings and surveys that no agent wrote.
const ROLES = { 0: "user", 1: "assistant" };

const origins = document.querySelector("meta[name=origins]").content.split(" ");
let turn;

function isStated(origin) {
  return origins.some((stated) => {
    const [scheme, site] = stated.split("*");
    return site ? origin.startsWith(scheme) && origin.endsWith(site) : origin === stated;
  });
}

function contextIn(data) {
  try {
    const message = JSON.parse(data);
    return message.event === "appContext" ? message.data : undefined;
  } catch {
    return undefined;
  }
}

const wasExchanged = (message) => message.message_type in ROLES && !message.private &&
  message.status !== "failed" && !message.content_attributes?.deleted;

function read({ conversation, contact, currentAgent }) {
  const messages = (conversation.messages ?? []).filter(wasExchanged)
    .map(({ message_type, content }) => ({ role: ROLES[message_type], content: content ?? "" }));
  const now = JSON.stringify([conversation.id, messages.findLast(({ role }) => role === "assistant")]);
  if (now !== turn) [turn, box.value, notice.textContent] = [now, "", ""];
  show({
    id: conversation.id,
    messages,
    customer: contact?.name ?? conversation.meta?.sender?.name,
    agent: currentAgent?.name,
    aliases: { customer: "contact", agent: "agent" },
  });
}

/** Chatwoot's frame does not allow the clipboard API, but copying a selection needs no permission. */
function copy() {
  box.focus();
  box.select();
  if (!document.execCommand("copy")) {
    notice.textContent = "The reply is selected. Press Ctrl+C or ⌘C to copy it.";
    return;
  }
  box.setSelectionRange(box.value.length, box.value.length);
  notice.textContent = "Copied. Paste it into Chatwoot's reply box.";
}

panel.setAttribute("app-key", new URLSearchParams(location.hash.slice(1)).get("key") ?? "");
onReply(copy);
box.oninput = () => (notice.textContent = "");

// Chatwoot signs nothing, so where a message comes from is all that there is to check.
window.onmessage = ({ source, origin, data }) => {
  const context = source === parent && isStated(origin) && contextIn(data);
  if (context?.conversation) read(context);
};
const ask = () => parent.postMessage("chatwoot-dashboard-app:fetch-info", "*");
setInterval(ask, ASK_EVERY_MS);
ask();
