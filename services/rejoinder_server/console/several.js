// Adding and rewording several replies at once.

import { box, count, element, field, fill, hint, textBox, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Dialog } from "./dialog.js";
import { changeEach, getReply, saveChanges } from "./server.js";

const PREVIEWED = 20;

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
  const [find, replacement] = [true, false].map((required) => textBox({ required, oninput: show }));
  const affected = () => replies.filter(({ text }) => find.value && text.includes(find.value));
  const reworded = ({ text }) => ({ text: text.split(find.value).join(replacement.value) });

  function show() {
    const line = (reply) => element("li", {}, words(reworded(reply).text));
    fill(preview, hint(`This changes ${affected().length} of the ${count(replies.length, "reply", "replies")} that you selected.`),
      element("ul", { className: "differences" }, affected().slice(0, PREVIEWED).map(line)));
  }

  async function submit() {
    if (!affected().length) throw new Failure("None of these replies has those words. Check the spelling and the capitals.");
    try {
      return await saveChanges(changeEach(affected(), reworded));
    } catch (error) {
      if (error.status !== 409) throw error;
      replies = await Promise.all(replies.map(({ id }) => getReply(id)));
      show();
      throw new Failure("Someone else has just changed one of these, so nothing was saved. Check the new wording above.");
    }
  }

  show();
  const content = [field("Find these words", find), field("Replace them with", replacement), preview];
  return new Dialog({ title: "Reword several replies", action: "Reword", submit, content }).open();
}
