// The placeholders of a reply that have no value, and that the agent must fill in.

// As in rejoinder/text/placeholders.py.
const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*(?:[.-][\p{L}\p{N}_]+)*`;
const PLACEHOLDER = new RegExp(String.raw`\{\{ ?(${NAME}) ?\}\}|\{(${NAME})(?:\|"[^"]{0,200}")?\}`, "gu");

export const placeholdersIn = (text) => [...text.matchAll(PLACEHOLDER)]
  .map((match) => ({ name: match[1] ?? match[2], start: match.index, end: match.index + match[0].length }));

/** Braces around any other name are the agent's own text. */
export const blanksIn = (text, missing) => placeholdersIn(text).filter(({ name }) => missing.includes(name));

/** A reply in pieces, of which every second one is a blank. */
export function piecesOf({ text, missing = [] }) {
  const cuts = [0, ...blanksIn(text, missing).flatMap(({ start, end }) => [start, end])];
  return cuts.map((cut, place) => text.slice(cut, cuts[place + 1]));
}
