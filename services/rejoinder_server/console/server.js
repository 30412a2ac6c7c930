// The admin API, and the token that opens it.

import { Service } from "../common/service.js";
import { keyPrompt } from "../common/unlock.js";

// The tab's own storage: a reload keeps the token, and closing the tab forgets it.
const TOKEN = "rejoinder-admin-token";

const askForToken = keyPrompt({
  title: "Sign in",
  label: "Admin token",
  help: "Ask whoever set Rejoinder up for the admin token. They know it as REJOINDER_ADMIN_TOKEN.",
});

export const server = new Service("server", async (refused) => keep(await askForToken(refused)));

function keep(token) {
  sessionStorage.setItem(TOKEN, token);
  return token;
}

/** A link may bring the token in its fragment, which a browser never sends. True if it did. */
export function takeToken() {
  const [, linked] = location.hash.match(/^#token=(.*)/) ?? [];
  if (linked !== undefined) {
    history.replaceState(null, "", location.pathname);
    keep(new URLSearchParams(`=${linked.replaceAll("+", "%2B")}`).get(""));
  }
  server.key = sessionStorage.getItem(TOKEN) ?? "";
  return linked !== undefined;
}

export function signOut() {
  sessionStorage.removeItem(TOKEN);
  location.reload();
}

export const get = (path, query = {}, signal) =>
  server.call("GET", `${path}?${new URLSearchParams(query)}`, undefined, signal);

export const getReply = (id) => get(`replies/${encodeURIComponent(id)}`);

/** All of `changes` are made, or none is. Gives the replies as they now are. */
export const saveChanges = async (changes) => (await server.call("PATCH", "replies", changes)).replies;

/** Each change is refused if someone has changed that reply since it was read. */
export const changeEach = (replies, change) =>
  ({ change: replies.map((reply) => ({ id: reply.id, version: reply.version, ...change(reply) })) });
