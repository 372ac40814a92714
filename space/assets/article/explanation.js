// SHAP highlighting of one passage.

import { createButton, formatSentence, tags } from "../dom.js";
import { callServer } from "../server.js";

const { div, h3, p, span } = tags;
const MIN_INTENSITY = 0.05;

/** Keyed by article record, so that an entry is dropped with its article. */
const explanationCache = new WeakMap();
let previousRequest = Promise.resolve();

const formatSigned = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

function createWord({ separator, text, value, intensity }) {
  const className = intensity >= MIN_INTENSITY && (value > 0 ? "raises" : "lowers");
  return [separator, span({ class: className, style: `--intensity: ${intensity}`, title: formatSigned(value) }, text)];
}

function createContent({ words, score, base, context }) {
  const wordTotal = words.reduce((total, { value }) => total + value, 0);
  return [
    p({ class: "passage shap", dir: "auto" }, words.map(createWord)),
    p(
      { class: "hint" },
      span({ class: "raises" }, "Raises"),
      " or ",
      span({ class: "lowers" }, "lowers"),
      ` the score: ${score.toFixed(2)} = base ${base.toFixed(2)}, words ${formatSigned(wordTotal)}, context ${formatSigned(context)}.`,
    ),
  ];
}

/** `request` has the parameters of `explain_passage`. */
export function createExplanation(article, request) {
  if (!explanationCache.has(article.findings)) explanationCache.set(article.findings, new Map());
  const cache = explanationCache.get(article.findings);
  const cacheKey = JSON.stringify(request);
  const content = div({});

  async function loadContent() {
    // Requests run one at a time, so those for findings that the reader has already left are skipped.
    if (!content.isConnected) return;
    try {
      if (!cache.has(cacheKey)) cache.set(cacheKey, await callServer("explain_passage", request));
      content.replaceChildren(...createContent(cache.get(cacheKey)));
    } catch (error) {
      content.lastChild.replaceChildren(
        formatSentence(error.message),
        " ",
        createButton("Retry", showContent, { class: "link" }),
      );
    }
  }

  function showContent() {
    if (cache.has(cacheKey)) return content.replaceChildren(...createContent(cache.get(cacheKey)));
    content.replaceChildren(
      p({ class: "passage", dir: "auto" }, request.text),
      p({ class: "hint" }, "Weighing each word…"),
    );
    previousRequest = previousRequest.then(loadContent);
  }

  showContent();
  return [h3({}, "Why the model says so (SHAP)"), content];
}
