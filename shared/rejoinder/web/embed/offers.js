// What to ask the edge, given what the agent has typed. An offer is a reply, and the offset in
// that text from which it replaces it.

const MOST_OFFERS = 3;
const LONGEST_DRAFT = 32_000; // the edge's limit
const SENTENCE_END = /[.!?…؟।]["'”’)]*(?:\s+|$)|[。！？\n]\s*/gu;

export const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trimStart();

/** Whether it still applies, now that the text has changed. */
export const fits = ({ reply, start }, text) =>
  start <= text.length && folded(reply.text).startsWith(folded(text.slice(start)));

/** `turn` knows which replies the text already has. */
export async function offersFor(client, { messages, variables, filter }, text, turn, signal) {
  for (const { start, said = [] } of readingsOf(text)) {
    // With `exclude`, the edge would fill a used reply's place with a poor one.
    const top_k = text ? 2 * MOST_OFFERS : MOST_OFFERS;
    const [finished, draft] = [text.slice(0, start), text.slice(start)];
    const request = { messages: [...messages, ...said], variables, filter, draft, top_k };
    const { replies, reason } = await client.respond(request, { signal });
    const addsText = (reply) => folded(reply.text).trim() !== folded(draft).trim() && !turn.isUsed(reply, finished);
    const fresh = replies.filter(addsText).slice(0, MOST_OFFERS);
    if (fresh.length || (reason && reason !== "poor_match")) return fresh.map((reply) => ({ reply, start }));
  }
  return [];
}

/** The ways to go on from the text, likeliest first. */
function* readingsOf(text) {
  if (text.length > LONGEST_DRAFT) return;
  yield { start: 0 }; // it is the start of a reply
  const end = [...text.matchAll(SENTENCE_END)].at(-1);
  if (!end) return;
  const start = end.index + end[0].length;
  const hasBegun = start < text.length;
  // After a question it is the customer's turn, and the other replies were only rivals to it.
  if (hasBegun || !/[?？؟]/.test(end[0])) yield { start }; // it ends with the start of another reply
  // Or of one that would follow the finished sentences. With nothing typed, that is a mere guess.
  if (hasBegun) yield { start, said: [{ role: "assistant", content: text.slice(0, start) }] };
}
