// The panel beside the text: one finding, or the genre. Each section is rebuilt only when its own content changes.

import { createButton, createSelect, formatCount, renderOnChange, tags } from "../dom.js";
import { createExplanation } from "./explanation.js";
import { describeDecision } from "./highlights.js";
import { ACCEPT, REJECT, saveDecision } from "../reviews.js";
import { settings } from "../state.js";
import { createTechniqueOptions, getColourStyle, getGroup, getTechnique } from "../techniques.js";
import { getPartText, sliceText } from "../workspace.js";

const { aside, b, bdi, div, h2, h3, i, option, p, section, select, span } = tags;
export const GENRE_ID = "genre";

const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

const createMeter = (name, fraction, text = formatPercent(fraction)) =>
  div(
    { class: "meter" },
    span({}, name),
    span({ class: "bar", style: `--fraction: ${Number(fraction)}` }),
    b({}, text),
  );

function createTrust(article, label) {
  const heading = h3({}, `How far to trust it in ${article.record.language ? article.language_name : "this language"}`);
  const metrics = article.label_metrics?.[label];
  if (!article.label_metrics)
    return [heading, p({}, "Unknown: this server does not have the model that wrote the findings file.")];
  if (!metrics)
    return [
      heading,
      p({ class: "caution" }, "Unevaluated: no labelled data has checked this technique in this language."),
    ];
  const { predicted, support, precision, recall, data_name, label_source } = metrics;
  const level = settings.strictness_levels[settings.default_strictness].name;
  return [
    heading,
    predicted
      ? createMeter("Right when suggested", precision)
      : p({ class: "caution" }, "Never suggested in the evaluation, so its precision is unknown."),
    support > 0 && createMeter("Real cases found", recall),
    p(
      { class: "hint" },
      `From ${formatCount(predicted, "suggestion")} and ${formatCount(support, "labelled case")} in ${data_name}, at ${level}. `,
      label_source ? ["Rests on ", b({}, label_source), "."] : "The model does not state who made the labels.",
    ),
  ];
}

function createDescription(article, item) {
  const { name, definition, example } = getTechnique(item.currentLabel);
  const text = getPartText(article, item.is_in_title);
  const facts = [
    getGroup(item.currentLabel).name,
    item.is_quoted && "in a quotation",
    item.is_in_title && "in the title",
  ];
  return [
    h2({}, name),
    p({ class: "hint" }, facts.filter(Boolean).join(" · ")),
    p({ class: "quote", dir: "auto" }, item.spans.map(([start, end]) => sliceText(text, start, end)).join(" … ")),
    definition && p({}, definition, " ", i({ class: "hint" }, `“${example}”`)),
  ];
}

function createDecisionControls(article, item, actions) {
  const createToggle = (text, decision) =>
    createButton(text, () => saveDecision(article, [item], item.decision === decision ? undefined : decision), {
      class: `button ${decision}`,
      title: `Key: ${text[0]}`,
      "aria-pressed": item.decision === decision,
    });
  const isRelabelled = item.currentLabel !== item.label;
  const relabelSelect = select(
    {
      "aria-label": "Relabel as",
      "data-key": "relabel",
      onchange: ({ target }) => actions.relabelItem(item, target.value),
    },
    option({ value: "" }, "Relabel as…"),
    createTechniqueOptions(article, isRelabelled && item.currentLabel),
  );
  return [
    div(
      { class: "decisions" },
      item.is_added
        ? createButton("Remove", () => saveDecision(article, [item]))
        : [createToggle("Accept", ACCEPT), createToggle("Reject", REJECT)],
      relabelSelect,
    ),
    p(
      { class: "hint", role: "status" },
      item.decision
        ? `Saved in this browser: ${describeDecision(item)}.`
        : item.isVisible
          ? ["Not reviewed. ", span({ class: "keys" }, "Keys: A accept, R reject, N next, P previous.")]
          : "Hidden at this strictness.",
    ),
  ];
}

function createEvidence(article, item) {
  if (item.is_added)
    return p({ class: "hint" }, "The model did not suggest this finding, so it has no score to explain.");
  const { model, revision = null, language } = article.record;
  const text = sliceText(getPartText(article, item.is_in_title), ...item.sentence_span);
  return [
    section({}, createExplanation(article, { model, revision, language, text, label: item.label, score: item.score })),
    section({}, createTrust(article, item.label)),
  ];
}

function createGenreDetails(article) {
  const { genre, paragraphs, language } = article.record;
  const selection = { label: genre.label, lineIndex: 0 };
  const explanation = div({});
  const explainSelection = (changes) => {
    const { label, lineIndex } = Object.assign(selection, changes);
    const { model = article.record.model, revision = article.record.revision ?? null } = genre;
    const request = { model, revision, language, text: paragraphs[lineIndex].text, label, score: genre.scores[label] };
    explanation.replaceChildren(...createExplanation(article, request));
  };
  explainSelection();
  const lineOptions = paragraphs.map(({ text }, index) => [index, `${index + 1}. ${sliceText(text, 0, 30)}…`]);
  return [
    h2({}, "Reads most like ", bdi({}, genre.label)),
    genre.unevaluated && p({ class: "caution" }, "Unevaluated: no labelled data has checked genres in this language."),
    Object.entries(genre.scores).map(([label, score]) => createMeter(label, score, score.toFixed(2))),
    div(
      { class: "toolbar" },
      createSelect(
        "Genre",
        Object.keys(genre.scores).map((label) => [label, label]),
        genre.label,
        (label) => explainSelection({ label }),
      ),
      createSelect("Paragraph", lineOptions, 0, (lineIndex) => explainSelection({ lineIndex })),
    ),
    section({}, explanation),
  ];
}

/** `actions` has `selectAdjacentItem`, `relabelItem` and `closePanel`. */
export function createPanel(actions) {
  const [navigation, description, controls, evidence] = ["panel-navigation", "description", "", ""].map((name) =>
    div({ class: name }),
  );
  const element = aside({ class: "panel", "aria-label": "Finding" }, navigation, description, controls, evidence);

  function render(article, items, selectedId) {
    const item = items.find(({ id }) => id === selectedId);
    const isGenre = selectedId === GENRE_ID && Boolean(article.record.genre);
    const visibleItems = items.filter(({ isVisible }) => isVisible);
    const itemNumber = visibleItems.indexOf(item) + 1;
    element.classList.toggle("empty", !item && !isGenre);
    element.style.cssText = item ? getColourStyle(item.currentLabel) : "";
    renderOnChange(navigation, [itemNumber, visibleItems.length], () => [
      span(
        {},
        itemNumber ? `Finding ${itemNumber} of ${visibleItems.length}` : formatCount(visibleItems.length, "finding"),
      ),
      createButton("‹", () => actions.selectAdjacentItem(-1), {
        "aria-label": "Previous finding",
        disabled: !visibleItems.length,
      }),
      createButton("›", () => actions.selectAdjacentItem(1), {
        "aria-label": "Next finding",
        disabled: !visibleItems.length,
      }),
      createButton("×", actions.closePanel, { class: "button close", "aria-label": "Close the panel" }),
    ]);
    // Adding the genre replaces the article object, but not its findings.
    const identity = [article.key, article.record.model, article.record.revision, item?.id, isGenre];
    renderOnChange(description, [...identity, item?.currentLabel, String(item?.spans)], () => {
      if (item) return createDescription(article, item);
      return isGenre
        ? createGenreDetails(article)
        : p(
            { class: "hint" },
            "Click a highlight to see why it is there, or select words to add a finding that the model missed.",
          );
    });
    renderOnChange(
      controls,
      [...identity, JSON.stringify(item?.decisions), item?.isVisible],
      () => item && createDecisionControls(article, item, actions),
    );
    renderOnChange(evidence, identity, () => item && createEvidence(article, item));
  }

  return { element, render };
}
