// Adding and rewording several replies at once.

import { box, count, element, field, fill, hint, isEnter, textBox, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Dialog } from "./dialog.js";
import { changeEach, getReply } from "./server.js";

// A letter or digit of a script that puts spaces between its words.
const IN_WORD = String.raw`(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}]`;
// Within a word, or within a number such as 5.50.
const MIDWAY = String.raw`(?<=${IN_WORD})(?=${IN_WORD})|(?<=\d)(?=[.,:]\d)|(?<=\d[.,:])(?=\d)`;

/** Finds whole words and numbers only, so that "$5" is not found in "$50". */
const whole = (text) => new RegExp(`(?!${MIDWAY})${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?!${MIDWAY})`, "u");

export function addSeveral() {
  const lines = textBox({ required: true });
  const dialog = new Dialog({
    title: "Add several replies",
    action: "Add",
    content: box("wording stack tight", field("Replies, one on each line", lines),
      hint("Each is matched by its own wording until you open it and give it examples.")),
    submit() {
      const texts = new Set(lines.value.split("\n").map((line) => line.trim()).filter(Boolean));
      if (!texts.size) throw new Failure("Write at least one reply first.");
      return dialog.save({ add: [...texts].map((text) => ({ text })) });
    },
  });
  return dialog.open();
}

export function rewordSeveral(selected) {
  let replies = selected;
  const preview = box("stack tight");
  const onkeydown = (event) => {
    if (!isEnter(event)) return;
    event.preventDefault();
    if (event.target === find) replacement.focus();
    else replacement.form.requestSubmit();
  };
  const [find, replacement] = [true, false].map((required) => textBox({ required, oninput: show, onkeydown }));
  const around = ({ text }) => find.value ? text.split(whole(find.value)) : [text];
  const affected = () => replies.filter((reply) => around(reply).length > 1);
  const reworded = (reply) => ({ text: around(reply).join(replacement.value) });

  function show() {
    const change = () => [element("del", {}, find.value), element("ins", {}, replacement.value)];
    const line = (reply) => element("li", {}, words(around(reply).map((piece, place) => [place && change(), piece])));
    fill(preview, hint(`This changes ${affected().length} of the ${count(replies.length, "reply", "replies")} that you selected.`),
      element("ul", { className: "differences" }, affected().map(line)));
  }

  async function submit() {
    if (!affected().length) throw new Failure("None of these replies has those whole words. Check the spelling and the capitals.");
    try {
      return await dialog.save(changeEach(affected(), reworded));
    } catch (error) {
      if (error.status !== 409) throw error;
      replies = await Promise.all(replies.map(({ id }) => getReply(id)));
      show();
      throw new Failure("Someone else has just changed one of these, so nothing was saved. Check the new wording above.");
    }
  }

  show();
  const content = [field("Find these words", find), field("Replace them with", replacement), preview];
  const dialog = new Dialog({ title: "Reword several replies", action: "Reword", submit, content });
  return dialog.open();
}
