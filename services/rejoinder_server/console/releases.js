// "Releases": the live one, the one before it, how they differ, and the way back.

import { box, button, count, element, fill, hint, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { Task } from "../common/task.js";
import { confirmed } from "./dialog.js";
import { get, server } from "./server.js";
import { toast } from "./toast.js";

const some = (number) => count(number, "reply", "replies");

export class Releases {
  #task = new Task(server);
  #body = box("stack");
  node = box("stack", this.#body, this.#task.node);

  open() {
    return this.#task.run(async (signal) => {
      const { live, previous, edits } = await get("releases", {}, signal);
      let comparison;
      const rollBack = () => button("Roll back to this", () => this.#rollBack(previous, comparison));
      const [liveCount, previousCount] = [hint(), hint()];
      fill(this.#body,
        hint("A release is the set of replies that was built from your files. What you change here is kept on top of whichever is live."),
        box("pair",
          card("Live now", summary(live), liveCount, hint(`${some(edits)} added, changed or removed here.`)),
          card("Previous", previous
            ? [summary(previous), previousCount, box("row", rollBack())]
            : hint("There has been only one release, so there is nothing to go back to."))));
      // Last, because it can take seconds, and a rollback should not have to wait for it.
      comparison = previous && await get("releases/diff", {}, signal);
      if (!comparison) return;
      fill(liveCount, `${some(comparison.after)} on offer, with the changes made here.`);
      fill(previousCount, `${some(comparison.before)} would be on offer, with the changes made here.`);
      this.#body.append(card("What rolling back would do", differences(comparison)));
    });
  }

  async #rollBack({ build }, comparison) {
    const counts = comparison ? `Agents would have ${some(comparison.before)}, and they have ${comparison.after.toLocaleString()} now. ` : "";
    const text = `${counts}What you changed here stays, and rolling back again undoes this.`;
    const report = await confirmed("Roll back to the previous release?", text, "Roll back", () =>
      server.call("POST", `release/rollback?to=${build}`).catch((error) => {
        if (error.status !== 409) throw error;
        this.open();
        throw new Failure("Someone has just published another release. Cancel, and look at the releases again.");
      }));
    if (!report) return;
    const unsettled = report.orphaned.length + report.hiding.length;
    const note = unsettled ? `Under Replies, check ${some(unsettled)} that you changed, and that this release lacks or words differently.` : "";
    toast(["Rolled back.", note, ...report.repairs].join(" "));
    await this.open();
    this.#body.querySelector("button")?.focus();
  }
}

const card = (title, ...content) =>
  element("section", { className: "card stack tight", ariaLabel: title }, element("h2", {}, title), content);

function summary({ build, published_at, replies }) {
  const when = new Date(published_at * 1000).toLocaleString([], { dateStyle: "long", timeStyle: "short" });
  return [element("p", { className: "big" }, count(replies, "built reply", "built replies")), hint(published_at && `Published ${when} · `, `build ${build}`)];
}

/** The server compares from the previous release to the live one, and a rollback goes the other way. */
function differences({ added, dropped, changed }) {
  const line = ({ before, after }) => element("li", {},
    before !== null && after !== null && before !== after && [element("del", {}, words(after)), element("br")],
    words(before ?? after),
    before === after && hint("Only its labels differ."));
  const group = ([name, { total, replies }]) => total && element("details", { open: total <= 10 },
    element("summary", {}, `${some(total)} ${name}`),
    element("ul", { className: "differences" }, replies.map(line)),
    total > replies.length && hint(`These are the first ${replies.length}.`));
  const groups = [["would go", added], ["would come back", dropped], ["would change back", changed]].map(group).filter(Boolean);
  return groups.length ? groups : hint("Both have the same replies.");
}
