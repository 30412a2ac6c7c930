// What a change would do to a sample of calls: their first suggestion before it, and after it.

import { box, count, element, hint, words } from "../common/dom.js";
import { turnList } from "./labels.js";

const LAST_TURNS = 2;

/** A rewording changes every call that gets its reply, as the owner expects. */
export const movedCalls = ({ changed }) => changed.filter(({ before, after }) => before?.id !== after?.id);

export function describeEffect(effect) {
  const moved = movedCalls(effect);
  const first = (reply) => reply ? words(reply.text) : "No suggestion";
  const line = ({ messages, before, after }) => element("li", {}, turnList(messages.slice(-LAST_TURNS)),
    element("p", {}, "Now: ", element("del", {}, first(before))),
    element("p", {}, "After: ", element("ins", {}, first(after))));
  const isCut = effect.total > effect.changed.length && moved.length === effect.changed.length;
  const total = isCut ? effect.total : moved.length;
  return box("stack tight",
    hint(`${total.toLocaleString()} of ${count(effect.replayed, "sample call")} would get another first suggestion.`,
      isCut && ` These are the first ${moved.length}.`, " Private details are blanked."),
    element("ul", { className: "calls", tabIndex: 0 }, moved.map(line)));
}
