// DOM construction. Strings become text nodes, so a visitor's text is never parsed as HTML.

/** `attributes` may contain listeners (`onclick`). False, null and undefined attributes and children are omitted. */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value != null && value !== false;

/** One factory per tag name: `tags.p({ class: "hint" }, "text")`. */
export const tags = new Proxy({}, { get: (_, tag) => createElement.bind(null, tag) });

const renderedDependencies = new WeakMap();

/** Rebuild the children of `container` only if a dependency changed, and refocus the element with the same `data-key`. */
export function renderOnChange(container, dependencies, buildChildren) {
  const previous = renderedDependencies.get(container);
  if (previous?.length === dependencies.length && previous.every((value, index) => value === dependencies[index]))
    return;
  renderedDependencies.set(container, dependencies);
  const focusedKey = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...[buildChildren()].flat(Infinity).filter(isPresent));
  if (focusedKey) container.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`)?.focus({ preventScroll: true });
}

export const createButton = (text, onclick, attributes = {}) =>
  tags.button({ type: "button", class: "button", "data-key": text, onclick, ...attributes }, text);

/** `options` are `[value, text]` pairs. */
export const createOptions = (options, selectedValue) =>
  options.map(([value, text]) => tags.option({ value, selected: value === selectedValue }, text));

export function createSelect(name, options, selectedValue, onChange) {
  const attributes = { "aria-label": name, "data-key": name, onchange: ({ target }) => onChange(target.value) };
  return tags.label(
    { class: "field" },
    tags.span({}, name),
    tags.select(attributes, createOptions(options, selectedValue)),
  );
}

export const createNotice = (...children) => tags.div({ class: "notice" }, children);

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const formatSentence = (message) => `${message[0].toUpperCase()}${message.slice(1).replace(/\.?$/, ".")}`;
