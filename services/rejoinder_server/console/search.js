// A search box that searches once the typing pauses.

import { element, isEnter } from "../common/dom.js";

const TYPING_PAUSE_MS = 200;

export function searchBox(search) {
  let pause;
  const after = (milliseconds) => {
    clearTimeout(pause);
    pause = setTimeout(search, milliseconds);
  };
  return element("input", {
    type: "search",
    dir: "auto",
    ariaLabel: "Search replies",
    placeholder: "Search by words, id or label",
    oninput: () => after(TYPING_PAUSE_MS),
    onkeydown(event) {
      if (!isEnter(event)) return;
      event.preventDefault(); // or it would submit the form that the box is in
      after(0);
    },
  });
}
