// Queries on the stored articles and preferences.

import { settings } from "./state.js";
import { stores } from "./storage.js";

export const getStrictness = () => stores.values.get("strictness") ?? settings.default_strictness;

export function getModelChoice() {
  const model = stores.values.get("model");
  return settings.models.includes(model) ? model : settings.models[0];
}

const sortByPosition = (entries) => [...entries].sort((first, second) => first.position - second.position);

/** An article that was pasted or came from a reviews file is standalone: it changes no rate of the corpus. */
export const listCorpusArticles = () =>
  sortByPosition(stores.articles.values()).filter((article) => !article.is_standalone);
export const listStandaloneArticles = () =>
  sortByPosition(stores.articles.values()).filter((article) => article.is_standalone);
export const listQueuedDocuments = () => sortByPosition(stores.queue.values());

/** An article from a findings file has no `model_choice`. */
export const hasOtherModel = (article) =>
  Boolean(article.model_choice) && ![article.model_choice, article.record.model].includes(getModelChoice());

export const toStoredRecord = ({ record, level_thresholds }) => ({ record, level_thresholds });

export const toDocumentFields = ({ record: { id, title, columns }, text, source }) => ({
  id,
  title,
  columns,
  text,
  ...source,
});

/** Offsets count code points, as in Python, whereas string indices count UTF-16 units. */
export const sliceText = (text, start, end) => [...text].slice(start, end).join("");

export const getPartText = (article, isInTitle) => (isInTitle ? article.record.title : article.text);
