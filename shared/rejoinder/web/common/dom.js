// Making elements. Children are nodes or plain text, so no text is ever read as HTML.

export const byId = (id) => document.getElementById(id);

const controlsIn = (node) => [...node.querySelectorAll("a, button, input, summary, textarea")];

/** Children may be nested lists, and falsy ones are left out. The focus keeps its place among them. */
export function fill(node, ...children) {
  const place = node.contains(document.activeElement) ? controlsIn(node).indexOf(document.activeElement) : -1;
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (place >= 0) controlsIn(node).slice(0, place + 1).at(-1)?.focus({ preventScroll: true });
  return node;
}

export const element = (tag, properties = {}, ...children) =>
  fill(Object.assign(document.createElement(tag), properties), children);

export const box = (className, ...children) => element("div", { className }, children);

export const hint = (...children) => element("p", { className: "hint" }, children);

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

/** For a button whose second click would land on something that its first has only just shown. */
export const ignoringDoubleClicks = (onclick) => (event) => event.detail < 2 && onclick(event);

/** Someone's own words, which may run right to left. */
export const words = (text) => element("bdi", { className: "words" }, text);

export const field = (label, control) =>
  element("label", { className: "field" }, element("span", {}, label), control);

export const textBox = (properties = {}) =>
  element("textarea", { rows: 1, dir: "auto", ...properties });

/** Not the Enter that ends an input method's composition, which Safari marks only by its key code. */
export const isEnter = ({ key, shiftKey, isComposing, keyCode }) =>
  key === "Enter" && !shiftKey && !isComposing && keyCode !== 229;

export function form(properties, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return element("form", { ...properties, onsubmit }, children);
}

/** Radio buttons in a row. `options` maps each value to its label, and the first is chosen. */
export function choice(name, options, onchange) {
  const radios = Object.keys(options).map((value, place) =>
    element("input", { type: "radio", name, value, checked: !place, onchange }));
  const labels = radios.map((radio) => element("label", {}, radio, options[radio.value]));
  return {
    node: element("div", { className: "choice", role: "radiogroup", ariaLabel: name }, labels),
    get value() {
      return radios.find((radio) => radio.checked).value;
    },
    set value(wanted) {
      radios.find((radio) => radio.value === wanted).checked = true;
    },
  };
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString()} ${number === 1 ? one : many}`;
