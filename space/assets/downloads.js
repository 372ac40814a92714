// The server writes each download in memory, with the command line's writers.

import { createButton, tags } from "./dom.js";
import { getReview, getReviewHeader } from "./reviews.js";
import { callServer } from "./server.js";
import { settings } from "./state.js";
import { stores, waitForCommits } from "./storage.js";
import { getStrictness, listCorpusArticles, sliceText, toStoredRecord } from "./workspace.js";

const FORMAT_NAMES = { html: "HTML", xlsx: "Excel", csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

export const decodeBase64 = (content) => Uint8Array.from(atob(content), (character) => character.charCodeAt(0));

export function saveFile(fileName, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  tags.a({ href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function getFileStem(article) {
  const words = article.name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["article"];
  return sliceText(words.join("-"), 0, 60).replace(/-$/, "");
}

export async function downloadFindings(articles, fileStem, formatName) {
  const parameters = { articles: articles.map(toStoredRecord), strictness: getStrictness(), format_name: formatName };
  saveFile(
    `${fileStem}-findings${settings.output_extensions[formatName]}`,
    decodeBase64(await callServer("export_findings", parameters)),
  );
}

/** The review of `article` under that article's id, since articles with the same text share a review. */
export const getArticleReview = (article) => ({
  ...getReviewHeader(article),
  ...getReview(article),
  id: article.record.id,
});

export const listModelLabels = (articles) => [...new Set(articles.flatMap((article) => article.model_labels))];

export async function downloadReviews(reviews, fileName, { isValidation = false, modelLabels = [] } = {}) {
  const parameters = { reviews, model_labels: modelLabels, is_validation: isValidation };
  saveFile(fileName, decodeBase64(await callServer("export_reviews", parameters)));
}

export async function downloadAllReviews() {
  await waitForCommits();
  const articles = new Map(
    listCorpusArticles()
      .reverse()
      .map((article) => [article.content_key, article]),
  );
  const reviews = [...stores.reviews].map(([key, review]) =>
    articles.has(key) ? getArticleReview(articles.get(key)) : review,
  );
  return downloadReviews(reviews, "reviews.jsonl");
}

export function createDownloadButtons(getArticles, fileStem, ...extraButtons) {
  const buttons = Object.entries(FORMAT_NAMES).map(([formatName, text]) =>
    createButton(text, () => downloadFindings(getArticles(), fileStem, formatName), { class: "link" }),
  );
  return tags.div(
    { class: "downloads", role: "group", "aria-label": "Download" },
    tags.span({}, "Download"),
    buttons,
    extraButtons,
  );
}
