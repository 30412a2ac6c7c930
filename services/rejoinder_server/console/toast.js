// A short word on what has just been done.

import { box, button, byId, element, fill } from "../common/dom.js";

const SHOWN_MS = 10_000;
let timer;

export const clearToast = () => fill(byId("toast"));

export function toast(text, undo) {
  const undoNow = () => {
    clearToast();
    undo();
  };
  fill(byId("toast"), box("notice", element("p", {}, text), undo && button("Undo", undoNow, { className: "quiet" })));
  clearTimeout(timer);
  timer = setTimeout(clearToast, SHOWN_MS);
}
