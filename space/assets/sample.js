// The stored validation sample.

import { getReview } from "./reviews.js";
import { stores } from "./storage.js";
import { listCorpusArticles } from "./workspace.js";

export const isFullyRead = (article) => Boolean(getReview(article)?.is_fully_read);

export const getCorpusSignature = () =>
  listCorpusArticles()
    .map(({ key }) => key)
    .join();

/** A sample is random only for the corpus that it was drawn from. */
export const isSampleOutdated = () =>
  stores.values.has("sample") && stores.values.get("sample").corpusSignature !== getCorpusSignature();

export const getSampleArticles = () =>
  isSampleOutdated() ? [] : (stores.values.get("sample")?.keys ?? []).map((key) => stores.articles.get(key));
