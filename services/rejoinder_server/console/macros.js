// Adding a plain sheet of macros, as one change. A desk's own export takes the command line, which has the build's readers.

import { box, count, element, field, fill, hint, words } from "../common/dom.js";
import { Failure } from "../common/service.js";
import { columnKey, parse, textOf } from "./csv.js";
import { Dialog } from "./dialog.js";

const MOST_REPLIES = 1000;
// Each column's usual names, the surest first. All but the first two become labels.
const COLUMNS = {
  text: ["answer", "reply", "response", "macrotext", "cannedresponse", "savedreply", "body", "content", "text", "message"],
  example: ["question", "example"],
  title: ["title", "name", "macrotitle", "macroname"],
  short_code: ["shortcode", "shortcut"],
  keywords: ["keywords", "tags", "labels"],
};
// Such a column may mark rows that no customer should be sent.
const MARK = /approve|activ|enabled|disabled|archived|retired|deleted|draft|publi|private|personal|internal|hidden|visib|availab|state|status|mode|type/;
const MARKUP = /<\/[a-z]\w*>|<(?:br|img)\b|\{%|[#%]\{\w+\.|\{\{(?! ?[\p{L}\p{N}_.-]+ ?\}\})/iu;
const USE_THE_COMMAND = "Or add this file with the command: rejoinder replies add --file FILE";

/** Gives the added replies, unless the owner cancels. */
export function addSheet() {
  const preview = box("stack tight");
  const file = element("input", { type: "file", accept: ".csv,.tsv,text/csv", onchange: () => dialog.task.run(read) });
  let additions;

  async function read(signal) {
    additions = undefined;
    fill(preview);
    if (!file.files.length) return;
    const sheet = macrosIn(await textOf(file.files[0]));
    signal.throwIfAborted();
    additions = sheet.additions;
    fill(preview, describe(sheet));
  }

  const dialog = new Dialog({
    title: "Add a sheet of macros",
    action: "Add",
    content: [
      field("A CSV file", file),
      hint("It needs a column headed reply, answer or text, and may have question, title, short code and keywords."),
      preview,
    ],
    submit() {
      if (!additions) throw new Failure("Choose a sheet that can be read first.");
      return dialog.save({ add: additions });
    },
  });
  return dialog.open();
}

function describe({ additions, unread }) {
  const line = ({ text, examples }) => element("li", {}, words(text), examples.length && hint(count(examples.length, "example")));
  return [
    hint(`The sheet has ${count(additions.length, "reply", "replies")}.`, unread.length && [" Not read: ", words(unread.join(", "))]),
    element("ul", { className: "calls", tabIndex: 0 }, additions.map(line)),
  ];
}

/** Rows with the same reply become one, which has all of their questions. */
function macrosIn(text) {
  // A sheet of one column has no separator, and its commas are text.
  const separator = text.split(/[\r\n]/, 1)[0].match(/[,;\t]/)?.[0] ?? "\t";
  const [header, ...rows] = parse(text, separator).rows;
  const places = placesIn(header);
  const byText = new Map();
  for (const [place, row] of rows.entries()) {
    const cells = Object.entries(places).map(([name, column]) => [name, row[column]?.trim()]);
    const filled = cells.filter(([, cell]) => cell);
    if (!filled.length) continue;
    const { text: reply, example, ...metadata } = Object.fromEntries(filled);
    const problem = problemWith(reply, row.slice(header.length));
    if (problem) throw new Failure(`Row ${place + 2} ${problem}`);
    if (!byText.has(reply)) byText.set(reply, { text: reply, examples: [], metadata });
    if (example) byText.get(reply).examples.push(example);
  }
  if (!byText.size) throw new Failure("This sheet has no replies.");
  if (byText.size > MOST_REPLIES) throw new Failure(`One change adds ${count(MOST_REPLIES, "reply", "replies")} at most. Split the sheet, or add it to a build.`);
  const unread = header.filter((name, column) => name.trim() && !Object.values(places).includes(column));
  return { additions: [...byText.values()], unread };
}

function placesIn(header) {
  const keys = header.map(columnKey);
  const mark = header.find((name) => MARK.test(columnKey(name)));
  if (mark) throw new Failure(`The column “${mark}” may mark rows that are not to be sent. Delete those rows and the column. ${USE_THE_COMMAND}`);
  const places = {};
  for (const [name, usual] of Object.entries(COLUMNS)) {
    const key = usual.find((each) => keys.includes(each));
    if (key) places[name] = keys.indexOf(key);
  }
  if (!("text" in places)) throw new Failure(`The first row names no column of replies. Head that column “reply”. ${USE_THE_COMMAND}`);
  return places;
}

function problemWith(reply, spareCells) {
  if (spareCells.some((cell) => cell.trim())) return "has more cells than the first row. Put its reply in quotation marks.";
  if (!reply) return "has no reply. Write one, or delete the row.";
  return MARKUP.test(reply) && `has HTML or a desk's own markup. Write it as plain text. ${USE_THE_COMMAND}`;
}
