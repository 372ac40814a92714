// The article's text with its highlights. CSS generates the tags' text, so a selection contains only the article.

import { tags } from "../dom.js";
import { REJECT } from "../reviews.js";
import { getColourStyle, getGroup, getShortName, getTechnique } from "../techniques.js";

const { button, div, h1, mark } = tags;

const getLength = (item) => item.spans.reduce((total, [start, end]) => total + end - start, 0);

export function describeDecision({ decision, is_added, label, currentLabel }) {
  if (!decision) return "not reviewed";
  if (decision === REJECT) return "rejected";
  if (currentLabel !== label) return `relabelled from ${getShortName(label)}`;
  return is_added ? "added" : "accepted";
}

function createTag(item, onSelect) {
  return button({
    type: "button",
    class: `tag ${item.decision === REJECT ? "rejected" : item.decision ? "accepted" : ""}`,
    dir: "ltr",
    style: getColourStyle(item.currentLabel),
    "data-key": item.id,
    "data-items": JSON.stringify([item.id]),
    "data-text": getShortName(item.currentLabel),
    "aria-label": `${getTechnique(item.currentLabel).name}, ${describeDecision(item)}`,
    onclick: () => onSelect([item]),
    // Not `focus`, which also fires when a render restores the focus.
    onkeyup: ({ key }) => key === "Tab" && onSelect([item]),
  });
}

/** `items` cover `text`. The shortest that is not rejected gives the colour. */
function createHighlight(text, items, onSelect) {
  items = items.toSorted((first, second) => getLength(first) - getLength(second));
  const activeItems = items.filter((item) => item.decision !== REJECT);
  const attributes = {
    class: activeItems.length ? null : "rejected",
    title: items.map((item) => getTechnique(item.currentLabel).name).join("\n"),
    style: getColourStyle((activeItems[0] ?? items[0]).currentLabel),
    "data-items": JSON.stringify(items.map(({ id }) => id)),
    onclick: () => getSelection().isCollapsed && onSelect(items),
  };
  return mark(attributes, text);
}

function createLineContent(line, items, onSelect) {
  const characters = [...line.text];
  const spans = items
    .flatMap((item) =>
      item.spans.map(([start, end]) => ({ item, start: Math.max(start, line.start), end: Math.min(end, line.end) })),
    )
    .filter(({ start, end }) => start < end);
  const boundaries = [...new Set([line.start, line.end, ...spans.flatMap(({ start, end }) => [start, end])])];
  boundaries.sort((first, second) => first - second);
  return boundaries.slice(1).map((end, index) => {
    const start = boundaries[index];
    const text = characters.slice(start - line.start, end - line.start).join("");
    const coveringItems = spans.filter((span) => span.start <= start && start < span.end).map(({ item }) => item);
    return coveringItems.length ? createHighlight(text, coveringItems, onSelect) : text;
  });
}

/** Join the lines that a sentence runs across, as in hard-wrapped text. */
function groupLines({ paragraphs, sentences = [] }) {
  const blocks = [];
  for (const line of paragraphs) {
    const isContinuation = blocks.length && sentences.some(([start, end]) => start < line.start && line.start < end);
    if (isContinuation) blocks.at(-1).push(line);
    else blocks.push([line]);
  }
  return blocks;
}

/** The tags follow their block, so that they interrupt no sentence. */
function createBlock(lines, isInTitle, items, onSelect) {
  const isInBlock = ([start, end]) => start < lines.at(-1).end && lines[0].start < end;
  const blockItems = items.filter(
    (item) => item.isVisible && item.is_in_title === isInTitle && item.spans.some(isInBlock),
  );
  const createLine = (line) =>
    (isInTitle ? h1 : div)(
      { class: "line", "data-start": line.start, "data-title": isInTitle },
      createLineContent(line, blockItems, onSelect),
    );
  const tagList =
    blockItems.length > 0 &&
    div(
      { class: "tags" },
      blockItems.map((item) => createTag(item, onSelect)),
    );
  return div({ class: "text-block", dir: "auto" }, lines.map(createLine), tagList);
}

/** `onSelect` receives the items under the pointer, the shortest first. */
export const createArticleText = ({ record }, items, onSelect) => [
  record.title_paragraph
    ? createBlock([record.title_paragraph], true, items, onSelect)
    : record.title && h1({ dir: "auto" }, record.title),
  groupLines(record).map((lines) => createBlock(lines, false, items, onSelect)),
];

export function markSelectedItem(container, item) {
  container.style.setProperty("--selected-colour", item ? getGroup(item.currentLabel).colour : null);
  for (const element of container.querySelectorAll("[data-items]")) {
    element.classList.toggle("selected", JSON.parse(element.dataset.items).includes(item?.id));
  }
}
