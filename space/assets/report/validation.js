// The validation loop: draw a random sample, read it, and see the corrected rate.

import { createButton, createNotice, formatCount, tags } from "../dom.js";
import { downloadReviews, getArticleReview, listModelLabels } from "../downloads.js";
import { getCorpusSignature, getSampleArticles, isFullyRead, isSampleOutdated } from "../sample.js";
import { callServer } from "../server.js";
import { buildRouteUrl, settings } from "../state.js";
import { saveValue, stores } from "../storage.js";
import { listCorpusArticles, toStoredRecord } from "../workspace.js";

const { a, b, div, form, input, label, p, span, button } = tags;

export const listValidationReviews = () => getSampleArticles().filter(isFullyRead).map(getArticleReview);

async function drawSample(size, seed, by) {
  const articles = listCorpusArticles();
  const corpusSignature = getCorpusSignature();
  const ids = await callServer("draw_sample_ids", { articles: articles.map(toStoredRecord), size, seed, by });
  const keys = ids.map((id) => articles.find(({ record }) => record.id === id).key);
  await saveValue("sample", { keys, seed, by, corpusSignature });
}

function createSampleForm(by) {
  const createNumberField = (text, name, value, min) =>
    label({ class: "field" }, span({}, text), input({ type: "number", name, value, min, max: 1e9, required: true }));
  const onsubmit = (event) => {
    event.preventDefault();
    const { size, seed } = event.target.elements;
    return drawSample(size.valueAsNumber, seed.valueAsNumber, by);
  };
  return [
    isSampleOutdated() &&
      createNotice(
        "The corpus has changed since the sample was drawn. Draw it again; articles that you have read stay read.",
      ),
    form(
      { class: "toolbar", onsubmit },
      p(
        {},
        b({}, "Correct the rates for the model's errors"),
        " by reading a random sample",
        by && `, stratified by ${by}`,
        ".",
      ),
      span({ class: "push" }),
      createNumberField("Articles", "size", Math.min(settings.default_sample_size, listCorpusArticles().length), 1),
      createNumberField("Seed", "seed", 0, 0),
      button({ class: "button primary" }, "Draw the sample"),
    ),
  ];
}

function createCorrectedRate(row) {
  if (row?.corrected_rate == null)
    return p(
      { class: "hint" },
      `A corrected rate needs ${settings.min_validation_count} fully read articles, in the corpus and in each group.`,
    );
  const formatInterval = (lower, upper) =>
    lower == null ? "" : ` (95% interval ${lower.toFixed(1)} to ${upper.toFixed(1)})`;
  return p(
    { class: "corrected-rate" },
    b({}, `Corrected rate: ${row.corrected_rate.toFixed(1)}`),
    ` findings per 1,000 words${formatInterval(row.corrected_rate_ci_lower, row.corrected_rate_ci_upper)}. `,
    `The model alone gives ${row.findings_per_1000_words.toFixed(1)}.`,
  );
}

/** `overallRow` is the report's row for all articles and techniques, once it has loaded. */
export function createValidation(by, overallRow) {
  const articles = getSampleArticles();
  if (!articles.length) return createSampleForm(by);
  const sample = stores.values.get("sample");
  const reviews = listValidationReviews();
  const nextArticle = articles.find((article) => !isFullyRead(article));
  const downloadValidation = () =>
    downloadReviews(reviews, "corpus-validation.jsonl", { isValidation: true, modelLabels: listModelLabels(articles) });
  const createLink = (article, index) =>
    a(
      { href: buildRouteUrl(`article/${article.key}`), class: isFullyRead(article) && "read", title: article.name },
      isFullyRead(article) ? "✓" : index + 1,
    );
  return [
    div(
      { class: "toolbar" },
      b({}, `Validation sample: ${reviews.length} of ${formatCount(articles.length, "article")} fully read`),
      span({ class: "push" }),
      reviews.length > 0 && createButton("Download the labels", downloadValidation, { class: "link" }),
      createButton("Discard the sample", () => saveValue("sample", undefined), { class: "link" }),
      nextArticle &&
        a({ class: "button primary", href: buildRouteUrl(`article/${nextArticle.key}`) }, "Read the next article"),
    ),
    p(
      { class: "hint" },
      `Seed ${sample.seed}${sample.by ? `, stratified by ${sample.by}` : ""}. Read in order, so that the sample is random wherever you stop.`,
    ),
    div({ class: "sample-list" }, articles.map(createLink)),
    createCorrectedRate(overallRow),
  ];
}
