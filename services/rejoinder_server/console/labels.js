// How a reply is described, wherever it appears.

import { SPEAKERS } from "../common/chat.js";
import { button, count, element, words } from "../common/dom.js";

export const sourceOf = ({ file, line }) => file === null ? "Added here" : `From ${file.split(/[\\/]/).at(-1)}, line ${line}`;

export const asText = (value) => typeof value === "string" ? value : JSON.stringify(value);

export const replyLink = (reply, onclick) => button(words(reply.text), onclick, { className: "link" });

export const turnList = (messages) => element("ol", { className: "turns" },
  messages.map(({ role, content }) => element("li", {}, element("b", {}, `${SPEAKERS[role]}: `), words(content))));

export function badges({ file, edited, corrections, removed, orphaned, hides_source }) {
  const badge = (kind, text) => element("span", { className: `tag ${kind}` }, text);
  return [
    removed && badge("warn", "Removed"),
    edited && file !== null && badge("changed", "Changed here"),
    corrections && badge("changed", count(corrections, "correction")),
    orphaned && badge("warn", "No longer in its file"),
    hides_source && badge("warn", "Its file has changed since"),
  ];
}
