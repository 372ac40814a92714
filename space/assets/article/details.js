// What surrounds an article's text: its facts, the notices on outdated results, and the review status.

import { createButton, createNotice, formatCount, formatSentence, tags } from "../dom.js";
import { createDownloadButtons, downloadReviews, getArticleReview, getFileStem } from "../downloads.js";
import { ACCEPT, getReview, listUndecidedItems, REJECT, saveDecision, setFullyRead } from "../reviews.js";
import { getSampleArticles, isFullyRead } from "../sample.js";
import { rescoreArticle } from "../scoring.js";
import { buildRouteUrl, settings } from "../state.js";
import { stores, waitForCommits } from "../storage.js";
import { getColourStyle, getShortName } from "../techniques.js";
import { getModelChoice, getStrictness, hasOtherModel } from "../workspace.js";

const { a, b, bdi, button, div, input, label, p, span } = tags;

export function createSummary(article, { editArticle, selectGenre, selectLabel }) {
  const { record, publication, label_counts, rates } = article;
  const counts = label_counts[getStrictness()];
  const findingCount = counts.reduce((total, [, count]) => total + count, 0);
  const facts = [
    publication.outlet,
    publication.date,
    article.language_name,
    formatCount(article.word_count, "word"),
    `model ${record.model}`,
  ];
  const genreText = record.genre && `${record.genre.label}${record.genre.unevaluated ? " (unevaluated)" : ""}`;
  return [
    div(
      { class: "toolbar" },
      p(
        { class: "facts" },
        b({}, formatCount(findingCount, "finding")),
        `, ${rates[getStrictness()].toFixed(1)} per 1,000 words`,
        span(
          { class: "hint" },
          facts.filter(Boolean).map((fact) => [" · ", bdi({}, fact)]),
          genreText && [" · ", createButton(genreText, selectGenre, { class: "link", title: "Genre" })],
        ),
      ),
      createButton("Edit text", editArticle, { class: "link" }),
      a({ class: "link", href: buildRouteUrl("article") }, "New article"),
    ),
    div(
      { class: "chips" },
      counts.map(([label, count]) =>
        button(
          {
            type: "button",
            class: "chip",
            style: getColourStyle(label),
            "data-key": label,
            onclick: () => selectLabel(label),
          },
          getShortName(label),
          " ",
          b({}, count),
        ),
      ),
    ),
  ];
}

export function createNotices(article, { hasChangedText, isModelMissing }) {
  const { model, warning } = article.record;
  const rescoreButton = createButton("Analyse again", () => rescoreArticle(article));
  const createOutdatedNotice = (reason, ...children) =>
    createNotice(span({}, b({}, "Out of date: "), reason), children);
  return [
    hasChangedText && createOutdatedNotice("these findings are for the text before your edit."),
    hasOtherModel(article)
      ? createOutdatedNotice(
          `these findings are from the model ${model}, and you have chosen ${getModelChoice()}.`,
          rescoreButton,
        )
      : isModelMissing &&
        createOutdatedNotice(
          `these findings are from a version of the model ${model} that this server does not have.`,
          rescoreButton,
        ),
    !article.model_choice &&
      getStrictness() < settings.default_strictness &&
      createNotice("A findings file has nothing below its own thresholds, so this level adds no finding."),
    warning && createNotice(formatSentence(String(warning))),
  ];
}

function createSampleNavigation(article) {
  const sampleArticles = getSampleArticles();
  if (!sampleArticles.some(({ key }) => key === article.key)) return null;
  const nextArticle = sampleArticles.find((other) => !isFullyRead(other) && other.key !== article.key);
  const progress = `Validation sample: ${sampleArticles.filter(isFullyRead).length} of ${sampleArticles.length} read`;
  return [
    span({ class: "hint push" }, progress),
    nextArticle
      ? a({ class: "button primary", href: buildRouteUrl(`article/${nextArticle.key}`) }, "Next in the sample")
      : a({ class: "button primary", href: buildRouteUrl("report") }, "Back to the report"),
  ];
}

/** An undecided finding blocks "fully read": counting it either way would bias the corrected rates. */
export function createReviewStatus(article, items) {
  const undecidedItems = listUndecidedItems(items);
  const isChecked = isFullyRead(article);
  const checkbox = input({
    type: "checkbox",
    "data-key": "fully-read",
    checked: isChecked,
    disabled: !isChecked && undecidedItems.length > 0,
    onchange: ({ target }) => setFullyRead(article, target.checked),
  });
  const fileStem = getFileStem(article);
  const downloadReview = async () => {
    await waitForCommits();
    await downloadReviews([getArticleReview(article)], `${fileStem}-reviews.jsonl`);
  };
  return [
    div(
      { class: "toolbar review-status" },
      label({ class: "check" }, checkbox, "Fully read"),
      undecidedItems.length
        ? [
            span(
              { class: "hint" },
              `${formatCount(undecidedItems.length, "finding")} without a verdict${isChecked ? ", counted as absent" : ""}`,
            ),
            createButton("Accept the rest", () => saveDecision(article, undecidedItems, ACCEPT), { class: "link" }),
            createButton("Reject the rest", () => saveDecision(article, undecidedItems, REJECT), { class: "link" }),
          ]
        : span({ class: "hint" }, "Select words to add what the model missed, then tick this."),
      createSampleNavigation(article),
    ),
    createDownloadButtons(
      () => [stores.articles.get(article.key)],
      fileStem,
      getReview(article) && createButton("Verdicts", downloadReview, { class: "link" }),
    ),
  ];
}
