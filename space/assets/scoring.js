// Scores pasted texts and the queue of uploaded documents. Genres come second, so that the ranking is ready sooner.

import { callServer } from "./server.js";
import { requestRender, settings } from "./state.js";
import { commitChanges, stores } from "./storage.js";
import { getModelChoice, listCorpusArticles, listQueuedDocuments, toDocumentFields } from "./workspace.js";

// A batch takes about half a second on two cores, which bounds the wait of Stop and of an explanation.
const BATCH_CHARACTER_COUNT = 16_000;

export const job = { isRunning: false, isStopRequested: false };

function buildArticle(result, { key, position, is_standalone, publication, fields }, model) {
  const source = { language: fields.language, warning: fields.warning };
  return {
    ...result,
    key,
    position,
    is_standalone,
    publication,
    source,
    model_choice: model,
    needs_genre: !result.record.genre,
  };
}

/** Score one article at once and return its key. `entry` is the stored article to replace, if any. */
export async function scoreArticle(fields, entry = { position: Date.now(), is_standalone: true, publication: {} }) {
  const model = getModelChoice();
  const [result] = await callServer("score_documents", { documents: [fields], model });
  if (result.error) throw new Error(result.error.replace(/^[0-9a-f]{12}: /, ""));
  const key = entry.key ?? result.content_key;
  await commitChanges([["articles", key, buildArticle(result, { ...entry, key, fields }, model)]]);
  return key;
}

export const rescoreArticle = (article) => scoreArticle(toDocumentFields(article), article);

export async function rescoreCorpusArticles(articles) {
  await commitChanges(
    articles.map((article) => {
      const { key, position, publication, content_key } = article;
      return ["queue", key, { key, position, publication, content_key, fields: toDocumentFields(article) }];
    }),
  );
  await runQueue();
}

export async function addGenres(articles) {
  const documents = articles.map(({ text, record }) => ({ text, language: record.language }));
  const genres = await callServer("predict_genres", { documents });
  await commitChanges(
    articles.map(({ key }, index) => [
      "articles",
      key,
      (stored) => stored && { ...stored, needs_genre: false, record: { ...stored.record, genre: genres[index] } },
    ]),
  );
}

export const listArticlesWithoutGenre = () =>
  settings.has_genre_model ? listCorpusArticles().filter((article) => article.needs_genre) : [];

function takeBatch(entries, getText) {
  let characterCount = 0;
  return entries
    .slice(0, settings.max_batch_size)
    .filter((entry, index) => (characterCount += getText(entry).length) <= BATCH_CHARACTER_COUNT || index === 0);
}

export const appendReadErrors = (messages) => [
  "values",
  "readErrors",
  (stored = []) => [...new Set([...stored, ...messages])],
];

async function scoreQueuedBatch() {
  const batch = takeBatch(listQueuedDocuments(), ({ fields }) => fields.text);
  const model = getModelChoice();
  const results = await callServer("score_documents", { documents: batch.map(({ fields }) => fields), model });
  await commitChanges(
    batch.flatMap((entry, index) => {
      if (!stores.queue.has(entry.key)) return []; // It was removed during the request.
      const result = results[index];
      return [
        ["queue", entry.key, undefined],
        result.error ? appendReadErrors([result.error]) : ["articles", entry.key, buildArticle(result, entry, model)],
      ];
    }),
  );
}

export async function runQueue() {
  job.isStopRequested = false;
  if (job.isRunning) return requestRender();
  job.isRunning = true;
  requestRender();
  try {
    while (!job.isStopRequested) {
      if (stores.queue.size) await scoreQueuedBatch();
      else if (listArticlesWithoutGenre().length)
        await addGenres(takeBatch(listArticlesWithoutGenre(), ({ text }) => text));
      else break;
    }
  } finally {
    job.isRunning = false;
    requestRender();
  }
}

export function stopQueue() {
  job.isStopRequested = true;
  requestRender();
}
