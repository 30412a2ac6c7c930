// The console: one section at a time, chosen by the address. Each keeps its state meanwhile.

import { byId } from "../common/dom.js";
import { History } from "./history.js";
import { Releases } from "./releases.js";
import { Replies } from "./replies.js";
import { Review } from "./review.js";
import { signOut, takeToken } from "./server.js";
import { clearToast } from "./toast.js";
import { Trial } from "./trial.js";
import { Usage } from "./usage.js";

const sections = new Map([
  ["#try", new Trial()],
  ["#replies", new Replies()],
  ["#history", new History()],
  ["#review", new Review()],
  ["#usage", new Usage()],
  ["#releases", new Releases()],
]);

function show() {
  const address = sections.has(location.hash) ? location.hash : "#try";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === address ? "page" : null;
  }
  clearToast();
  document.querySelector("main").replaceChildren(sections.get(address).node);
  sections.get(address).open();
}

byId("sign-out").onclick = signOut;
// A link that is pasted over the open console starts it afresh, past any waiting sign-in.
window.onhashchange = () => takeToken() ? location.reload() : show();
takeToken();
show();
