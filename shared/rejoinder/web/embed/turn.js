// What an agent was shown and took on the way to one message, and the feedback that this makes.

import { piecesOf } from "./blanks.js";
import { folded, sentencesOf, wordsOf } from "./prose.js";

const MOST_SHOWN = 100; // the edge's limit for one report
const KEPT_SHARE = 0.5; // of a sentence: with less, the agent has written another

export class Turn {
  #shown = new Map(); // parts, by id
  #taken = [];
  #reported = new Set();

  show(offer) {
    for (const part of partsOf(offer)) part.ids.forEach((id) => this.#shown.set(id, part));
  }

  take(offer) {
    this.show(offer);
    this.#taken.unshift(...partsOf(offer)); // the latest first, since it may have replaced the others
  }

  /** Bodies for /feedback, which takes one sent id each. `text` is what was sent, if anything. */
  reports(text = "") {
    const shown = [...this.#shown.keys()].filter((id) => !this.#reported.has(id));
    shown.forEach((id) => this.#reported.add(id));
    const used = [...this.#usedIn(text)];
    const count = Math.max(used.length, Math.ceil(shown.length / MOST_SHOWN));
    return Array.from({ length: count }, (_, place) => {
      const [sent, edited] = used[place] ?? [null, false];
      return { sent, edited, shown: shown.splice(0, MOST_SHOWN) };
    });
  }

  /** The ids that a text is made of, each with whether its own words were changed. */
  #usedIn(text) {
    const used = new Map();
    const count = ({ ids }, edited) => ids.forEach((id) => used.has(id) || used.set(id, edited));
    const changed = [];
    let rest = text.split("\n").map(folded).join("\n");
    for (const part of this.#taken) {
      const left = without(part, rest);
      if (left === undefined) changed.push(part);
      else count(part, false);
      rest = left ?? rest;
    }
    // Capitals help to tell where a sentence ends, so the text is split as it was written.
    const unclaimed = new Set(sentencesOf(text).map(folded).filter((sentence) => rest.includes(sentence)));
    for (const part of new Set(this.#shown.values())) {
      if (claimTypedOut(part, unclaimed)) count(part, false);
    }
    for (const part of changed) {
      if (claimReworded(part, unclaimed)) count(part, true);
    }
    return used;
  }
}

/** A part is a wording with its ids. It is one sentence where the offer has an id for each. */
function partsOf({ reply, wording }) {
  const { ids, missing } = reply;
  const sentences = sentencesOf(wording);
  if (sentences.length !== ids.length) return [{ ids, wording, missing }];
  return sentences.map((sentence, place) => ({ ids: [ids[place]], wording: sentence, missing }));
}

/** The words around a part's blanks. Editors differ on line breaks, so each line is a piece too. */
function fixedPieces({ wording, missing }) {
  const fixed = piecesOf(wording, missing).filter((_, place) => place % 2 === 0);
  return fixed.flatMap((piece) => piece.split("\n")).map(folded).filter(Boolean);
}

/** The text less the part, in which a blank may have any value. Undefined if it is not there. */
function without(part, text) {
  let rest = "";
  let end = 0;
  for (const piece of fixedPieces(part)) {
    const start = text.indexOf(piece, end);
    if (start < 0) return undefined;
    rest += `${text.slice(end, start)}\n`;
    end = start + piece.length;
  }
  return rest + text.slice(end);
}

function claimTypedOut({ wording }, unclaimed) {
  const sentences = sentencesOf(wording).map(folded);
  const isThere = sentences.every((sentence) => unclaimed.has(sentence));
  if (isThere) sentences.forEach((sentence) => unclaimed.delete(sentence));
  return isThere;
}

/** Only sentences that are mostly the part's count, as any long message has its commonest words. */
function claimReworded(part, unclaimed) {
  const own = wordsOf(fixedPieces(part).join(" "));
  const alike = [...unclaimed].filter((sentence) => isMostlyIn(wordsOf(sentence), own));
  const isKept = isMostlyIn(own, alike.flatMap(wordsOf));
  if (isKept) alike.forEach((sentence) => unclaimed.delete(sentence));
  return isKept;
}

/** By letters, since unrelated sentences share their short words. */
function isMostlyIn(words, others) {
  const known = new Set(others);
  const shared = words.filter((word) => known.has(word));
  return shared.join("").length >= KEPT_SHARE * Math.max(words.join("").length, 1);
}
