// What an agent was shown and chose on the way to one message, and the feedback that this makes.

import { piecesOf } from "./blanks.js";
import { folded } from "./offers.js";

const MOST_SHOWN = 100; // the edge's limit
const KEPT_SHARE = 0.5; // of a reply's words: with fewer, the agent has written another reply

export class Turn {
  #shown = new Map(); // by id
  #picked = new Map();
  #reported = new Set();

  show(reply) {
    this.#shown.set(reply.id, reply);
  }

  pick(reply) {
    this.show(reply);
    this.#picked.delete(reply.id); // the latest comes last
    this.#picked.set(reply.id, reply);
  }

  /** Whether the text has the reply, perhaps with its blanks filled in or in other words. */
  isUsed(reply, text) {
    return without(reply, folded(text)) !== undefined || this.#usedIn(text).some(({ id }) => id === reply.id);
  }

  /** Bodies for /feedback, which takes one sent reply each. `text` is what was sent, if anything. */
  reports(text = "") {
    const shown = new Set([...this.#shown.keys()].filter((id) => !this.#reported.has(id)).slice(0, MOST_SHOWN));
    shown.forEach((id) => this.#reported.add(id));
    const [first, ...more] = this.#usedIn(text).map(({ id, edited }) => ({ sent: id, edited }));
    const others = more.map((each) => ({ ...each, shown: shown.delete(each.sent) ? [each.sent] : [] }));
    return first || shown.size ? [{ sent: null, edited: false, ...first, shown: [...shown] }, ...others] : [];
  }

  /** The replies that a text is made of. They count as edited if it has anything else. */
  #usedIn(text) {
    let rest = folded(text);
    const picked = [...this.#picked.values()].reverse();
    const whole = picked.filter((reply) => {
      const left = without(reply, rest);
      rest = left ?? rest;
      return left !== undefined;
    });
    const words = new Set(wordsOf(rest));
    const reworded = picked.filter((reply) => !whole.includes(reply) && takeWords(reply, words));
    const used = [...whole, ...reworded].map(({ id }) => ({ id, edited: Boolean(rest.trim()) }));
    const typedOut = [...this.#shown.values()].find((reply) => folded(reply.text).trim() === folded(text).trim());
    return typedOut ? [{ id: typedOut.id, edited: false }] : used;
  }
}

const fixedPieces = (reply) => piecesOf(reply).filter((_, place) => place % 2 === 0).map(folded);

/** The text less the reply, in which a blank may have any value. Undefined if it is not there. */
function without(reply, text) {
  const pieces = fixedPieces(reply).map((piece) => piece.trim());
  const start = text.indexOf(pieces[0]);
  let end = start;
  for (const piece of pieces) {
    const at = text.indexOf(piece, end);
    if (at < 0) return undefined;
    end = at + piece.length;
  }
  return text.slice(0, start) + (pieces.at(-1) ? text.slice(end) : "");
}

function takeWords(reply, words) {
  const own = new Set(wordsOf(fixedPieces(reply).join(" ")));
  const isKept = [...own].filter((word) => words.has(word)).length >= KEPT_SHARE * Math.max(own.size, 1);
  if (isKept) own.forEach((word) => words.delete(word));
  return isKept;
}

const wordsOf = (text) => [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)]
  .filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment);
