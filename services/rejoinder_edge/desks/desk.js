// What the pages for help desks share. Each has a box of its own, in which blanks are filled in.

export const [panel, form, box, notice] =
  ["rejoinder-suggestions", "form", "textarea", "[role=status]"].map((selector) => document.querySelector(selector));

// A long thread must stay within the edge's limits, and only its end matters.
const MOST_MESSAGES = 40;
const MOST_CHARACTERS = 8000;

/** `customer` and `agent` are full names, and `aliases` are what this desk's macros call the two. */
export function show({ id, messages, customer, agent, aliases }) {
  const variables = {};
  for (const [name, prefixes] of [[customer, ["", aliases.customer]], [agent, ["agent_", aliases.agent]]]) {
    // Desks make up a name from an address or a number, for someone who gave none.
    if (!name?.trim() || /[\d@]/.test(name)) continue;
    const [first] = name.trim().split(/\s+/);
    const [ours, theirs] = prefixes;
    Object.assign(variables, {
      [`${ours}name`]: first,
      [`${ours}full_name`]: name,
      [`${theirs}.first_name`]: first,
      [`${theirs}.name`]: name,
    });
  }
  if (variables.agent_name) variables.agent = variables.agent_name; // as replies from logs call it
  const clipped = ({ role, content }) => ({ role, content: content.slice(0, MOST_CHARACTERS) });
  panel.conversation = { id, messages: messages.slice(-MOST_MESSAGES).map(clipped), variables };
}

/** Calls `deliver` with a reply as soon as it is chosen, or else once its blanks are filled in. */
export function onReply(deliver) {
  const deliverIfWhole = () => box.value.trim() && form.reportValidity() && deliver();
  panel.addEventListener("rejoinder-insert", () => panel.unfilled.length || deliverIfWhole());
  // The form is never submitted, since the panel would take that for the reply being sent.
  form.querySelector("button").onclick = deliverIfWhole;
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    deliverIfWhole();
  };
}

// The panel keeps quiet about an outage, but a wrong key is for someone to put right.
panel.addEventListener("rejoinder-error", ({ detail: { status, message } }) => {
  if (status === 401 || status === 403) notice.textContent = message;
});
