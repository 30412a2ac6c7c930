// How a reply is described, wherever it appears.

import { button, element, words } from "../common/dom.js";

export const sourceOf = ({ file, line }) => file === null ? "Added here" : `From ${file.split(/[\\/]/).at(-1)}, line ${line}`;

export const asText = (value) => typeof value === "string" ? value : JSON.stringify(value);

export const replyLink = (reply, onclick) => button(words(reply.text), onclick, { className: "link" });

export function badges({ file, edited, removed, orphaned, hides_source }) {
  const badge = (kind, text) => element("span", { className: `tag ${kind}` }, text);
  return [
    removed && badge("warn", "Removed"),
    edited && file !== null && badge("changed", "Changed here"),
    orphaned && badge("warn", "No longer in its file"),
    hides_source && badge("warn", "Its file has changed since"),
  ];
}
