// A Zendesk app for the ticket sidebar. Its hidden box follows Zendesk's editor, so that typing
// there narrows the suggestions. The box appears only while a reply has blanks to fill in.

import { box, form, notice, onReply, panel, show } from "./desk.js";

// Messages from triggers and bots have other roles.
const ROLES = { "end-user": "user", customer: "user", agent: "assistant", admin: "assistant" };
const LEAST_HEIGHT = 40;

const zendesk = ZAFClient.init();
let typed = ""; // in Zendesk's editor

/** A parsed document runs no script, and loads nothing. */
function textOf(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  body.querySelectorAll("script, style, blockquote").forEach((node) => node.remove());
  body.querySelectorAll("br, p, div, li, tr").forEach((node) => node.after("\n"));
  return body.textContent.replaceAll("\u00a0", " ").replace(/\n$/, "");
}

/** The editor takes HTML, in which a space at the start would be lost. */
const htmlOf = (text) => Object.assign(document.createElement("p"), { textContent: text }).innerHTML
  .replace(/^ /, "&nbsp;").replaceAll("\n", "<br>");

function messageOf({ author, channel, message }) {
  const role = ROLES[author?.role];
  if (!role || channel?.name === "internal") return [];
  const content = message?.content ?? "";
  return { role, content: message?.contentType === "text/html" ? textOf(content) : content };
}

async function readTicket() {
  const found = await zendesk.get(["ticket.id", "ticket.conversation", "ticket.requester.name", "currentUser.name"]);
  show({
    id: found["ticket.id"],
    messages: (found["ticket.conversation"] ?? []).flatMap(messageOf),
    customer: found["ticket.requester.name"],
    agent: found["currentUser.name"],
    aliases: { customer: "ticket.requester", agent: "current_user" },
  });
}

async function readEditor() {
  const found = await zendesk.get(["comment.text"]);
  typed = textOf(found["comment.text"] ?? "");
  form.hidden = true;
  box.value = typed;
  box.dispatchEvent(new InputEvent("input", { bubbles: true }));
}

async function insert() {
  try {
    await zendesk.invoke("ticket.editor.insert", htmlOf(box.value));
    notice.textContent = "";
    await readEditor();
  } catch {
    form.hidden = false;
    notice.textContent = "Zendesk did not take the reply. You can copy it from here.";
  }
}

/** An app can only add to Zendesk's editor, so what the agent has typed there is left out. */
function untyped(text) {
  const letters = [...typed.replace(/\s/g, "")].length;
  const rest = text.replace(new RegExp(String.raw`^(?:\s*\S){${letters}}`, "u"), "");
  return /\S$/.test(typed) ? rest : rest.trimStart();
}

panel.addEventListener("rejoinder-insert", () => {
  if (form.hidden) box.value = untyped(box.value);
  form.hidden = !panel.unfilled.length;
});
form.onkeydown = ({ key }) => key !== "Escape" || readEditor();
onReply(insert);

const { settings } = await zendesk.metadata();
panel.setAttribute("edge", settings.edge);
panel.setAttribute("app-key", settings.app_key);

const paint = (scheme) => document.documentElement.classList.toggle("dark", scheme === "dark");
paint(new URLSearchParams(location.search).get("colorScheme"));
zendesk.on("colorScheme.changed", paint);
zendesk.on("ticket.conversation.changed", readTicket);
zendesk.on("ticket.requester.name.changed", readTicket);
zendesk.on("comment.text.changed", readEditor);
new ResizeObserver(() => {
  zendesk.invoke("resize", { width: "100%", height: `${Math.max(document.body.offsetHeight, LEAST_HEIGHT)}px` });
}).observe(document.body);
await Promise.all([readTicket(), readEditor()]);
