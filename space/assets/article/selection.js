// The bar that adds the selected words as a finding.

import { createButton, renderOnChange, tags } from "../dom.js";
import { createTechniqueOptions } from "../techniques.js";
import { getPartText, sliceText } from "../workspace.js";

const { bdi, div, option, select } = tags;
const wordSegmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** The code-point offset of the selection's start or end in `line`, moved outward to a word boundary. */
function getOffset(line, range, isStart) {
  const prefix = new Range();
  prefix.selectNodeContents(line);
  const [node, offset] = isStart ? [range.startContainer, range.startOffset] : [range.endContainer, range.endOffset];
  if (line.contains(node)) prefix.setEnd(node, offset);
  else if (isStart) prefix.collapse(true);
  let index = prefix.toString().length;
  const word = wordSegmenter.segment(line.textContent).containing(index);
  if (word?.isWordLike && word.index < index) index = word.index + (isStart ? 0 : word.segment.length);
  return Number(line.dataset.start) + [...line.textContent.slice(0, index)].length;
}

/** The selected span without surrounding white space, or null. One that starts in the title ends there. */
function readSelectedSpan(container, article) {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const selectedLines = [...container.querySelectorAll(".line")].filter((line) => range.intersectsNode(line));
  if (!selectedLines.length) return null;
  const isInTitle = "title" in selectedLines[0].dataset;
  let start = getOffset(selectedLines[0], range, true);
  let end = getOffset(selectedLines.at(isInTitle ? 0 : -1), range, false);
  const text = sliceText(getPartText(article, isInTitle), start, end);
  start += text.length - text.trimStart().length;
  end -= text.length - text.trimEnd().length;
  return start < end ? { start, end, is_in_title: isInTitle } : null;
}

export function createSelectionBar(textContainer, getArticle, onAdd) {
  const bar = div({ class: "selection-bar", role: "group", "aria-label": "Add a finding", hidden: true });
  const hideBar = () => (bar.hidden = true);

  function showBar(article, span) {
    renderOnChange(bar, [article.key, span.start, span.end, span.is_in_title], () => {
      const techniqueSelect = select(
        { "aria-label": "Technique to add", onchange: () => (addButton.disabled = !techniqueSelect.value) },
        option({ value: "" }, "Choose a technique…"),
        createTechniqueOptions(article),
      );
      const addFinding = async () => {
        await onAdd(article, { ...span, label: techniqueSelect.value });
        getSelection().removeAllRanges();
        hideBar();
      };
      const addButton = createButton("Add finding", addFinding, { class: "button primary", disabled: true });
      const text = sliceText(getPartText(article, span.is_in_title), span.start, span.end);
      return [bdi({}, text), techniqueSelect, addButton, createButton("Cancel", hideBar)];
    });
    bar.hidden = false;
  }

  // Using the bar's own controls may clear the selection, so only a change inside the text counts.
  document.addEventListener("selectionchange", () => {
    const article = getArticle();
    if (!article || !textContainer.contains(getSelection().anchorNode)) return;
    const span = readSelectedSpan(textContainer, article);
    if (span) showBar(article, span);
    else hideBar();
  });
  addEventListener("hashchange", hideBar);
  return bar;
}
