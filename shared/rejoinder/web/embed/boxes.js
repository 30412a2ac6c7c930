// A text area and an editable element, each as plain text with offsets into it.

export const editorOf = (box) => "setSelectionRange" in box ? new TextControl(box) : new Editable(box);

class Editor {
  constructor(box) {
    this.box = box;
  }

  /** As if it were typed, so that undo works, and so that the page's own scripts hear of it. */
  replace(start, end, text) {
    this.select(start, end);
    const hasFocus = this.box.contains(this.box.getRootNode().activeElement);
    // Though deprecated, this is the only way onto the browser's undo stack.
    if (hasFocus && document.execCommand("insertText", false, text)) return;
    this.write(start, end, text);
    this.box.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText", data: text }));
  }
}

class TextControl extends Editor {
  get text() {
    return this.box.value;
  }

  get selection() {
    return [this.box.selectionStart, this.box.selectionEnd];
  }

  select(start, end) {
    this.box.focus();
    this.box.setSelectionRange(start, end);
  }

  write(start, end, text) {
    this.box.setRangeText(text, start, end, "end");
  }
}

class Editable extends Editor {
  get text() {
    return this.#places().text;
  }

  get selection() {
    const root = this.box.getRootNode();
    const selection = root.getSelection?.() ?? getSelection();
    if (!selection.rangeCount) return [0, 0];
    const range = selection.getRangeAt(0);
    const offsetOf = (node, offset) => {
      const before = new Range();
      before.setEnd(node, offset);
      const { text, places } = this.#places();
      const inside = places.find((place) => place.node === node && node instanceof Text);
      if (inside) return inside.start + offset;
      return places.find((place) => before.comparePoint(place.node, place.offset) >= 0)?.start ?? text.length;
    };
    return [offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset)];
  }

  select(start, end) {
    this.box.focus();
    getSelection().setBaseAndExtent(...this.#point(start), ...this.#point(end));
  }

  write(start, end, text) {
    const range = new Range();
    range.setStart(...this.#point(start));
    range.setEnd(...this.#point(end));
    range.deleteContents();
    range.insertNode(new Text(text));
  }

  #point(wanted) {
    const { node, offset, start } = this.#places().places.findLast(({ start }) => start <= wanted);
    return [node, node instanceof Text ? Math.min(wanted - start, node.length) : offset];
  }

  /** The text, and where in the tree each of its lines and runs of letters starts. */
  #places() {
    let text = "";
    const places = [];
    const note = (node, offset = 0) => places.push({ node, offset, start: text.length });
    const visit = (node, place) => {
      if (node instanceof Text) {
        note(node);
        text += node.data.replaceAll("\u00a0", " ");
      } else if (node instanceof HTMLBRElement) {
        if (!node.nextSibling) return; // it only holds an empty line open
        text += "\n";
        note(node.parentNode, place + 1);
      } else if (node instanceof Element) {
        if (!getComputedStyle(node).display.startsWith("inline")) {
          if (text) text += "\n";
          note(node);
        }
        node.childNodes.forEach(visit);
      }
    };
    note(this.box);
    this.box.childNodes.forEach(visit);
    return { text, places };
  }
}
