// Sends files to the server's readers, and adds their articles and reviews to the storage.

import { tags } from "./dom.js";
import { mergeReviews } from "./reviews.js";
import { appendReadErrors, runQueue } from "./scoring.js";
import { callServer } from "./server.js";
import { getRoute, navigateTo, requestRender, settings } from "./state.js";
import { commitChanges, saveValue, stores } from "./storage.js";
import { listCorpusArticles, listQueuedDocuments } from "./workspace.js";

export const readOptions = { text_column: "", encoding: "" };
/** `status` describes the file that is being read. */
export const reading = { status: null, isStopRequested: false };

const encodeFile = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

const getId = (entry) => (entry.record ?? entry.fields).id;
const getText = (entry) => entry.text ?? entry.fields.text;

/** Return the storage changes for one file. Ids become unique, because reviews and reports match articles by id. */
function listChanges({ documents, articles }) {
  const corpusEntries = [...listCorpusArticles(), ...listQueuedDocuments().filter((entry) => !entry.is_standalone)];
  const knownKeys = new Set([...stores.articles.values(), ...corpusEntries].map((entry) => entry.content_key));
  const corpus = new Map(corpusEntries.map((entry) => [getId(entry), entry]));
  let position = Math.max(0, ...[...corpus.values()].map((entry) => entry.position));
  const changes = [];
  for (const { review, ...entry } of [...documents, ...articles]) {
    if (review) {
      changes.push(["reviews", entry.content_key, (stored) => mergeReviews(stored, review)]);
      const standaloneEntry = { ...entry, key: entry.content_key, position: Date.now(), is_standalone: true };
      if (!knownKeys.has(entry.content_key)) changes.push(["queue", entry.content_key, standaloneEntry]);
      continue;
    }
    const originalId = getId(entry);
    let id = originalId;
    for (let suffix = 2; corpus.has(id) && corpus.get(id).content_key !== entry.content_key; suffix++) {
      id = `${originalId} (${suffix})`;
    }
    (entry.record ?? entry.fields).id = id;
    entry.position = corpus.get(id)?.position ?? ++position;
    entry.key = `${entry.content_key}-${entry.position}`;
    corpus.set(id, entry);
    changes.push([entry.record ? "articles" : "queue", entry.key, entry]);
  }
  if (corpus.size > settings.max_article_count) {
    throw new Error(`the corpus would exceed the limit of ${settings.max_article_count} articles`);
  }
  const characterCount = [...corpus.values()].reduce((total, entry) => total + getText(entry).length, 0);
  if (characterCount > settings.max_corpus_character_count) {
    throw new Error(
      `the corpus would exceed the limit of ${settings.max_corpus_character_count.toLocaleString("en")} characters`,
    );
  }
  return changes;
}

/** Return the entries that were added. */
async function importFile(file) {
  try {
    if (file.size > settings.max_upload_bytes) {
      throw new Error(`the file is larger than the limit of ${settings.max_upload_bytes / 2 ** 20} MB`);
    }
    const upload = await callServer("read_file", { name: file.name, content: await encodeFile(file), ...readOptions });
    if (reading.isStopRequested) throw new Error("stopped before it was read");
    const changes = listChanges(upload);
    await commitChanges([...changes, appendReadErrors(upload.error_messages)]);
    return changes.filter(([name]) => name !== "reviews").map(([, , entry]) => entry);
  } catch (error) {
    await commitChanges([appendReadErrors([`${file.name}: ${error.message}`])]);
    return [];
  }
}

export async function importFiles(files) {
  if (files.length > settings.max_article_count) {
    throw new Error(`you chose ${files.length} files, and the limit is ${settings.max_article_count}`);
  }
  const isInArticleView = getRoute().view === "article";
  navigateTo("corpus");
  Object.assign(reading, { status: "Reading", isStopRequested: false });
  requestRender();
  await saveValue("readErrors", undefined);
  const entries = [];
  for (const [index, file] of files.entries()) {
    if (reading.isStopRequested) {
      await commitChanges([
        appendReadErrors(files.slice(index).map(({ name }) => `${name}: stopped before it was read`)),
      ]);
      break;
    }
    reading.status = `Reading ${file.name} (${index + 1} of ${files.length})`;
    requestRender();
    entries.push(...(await importFile(file)));
  }
  reading.status = null;
  if (reading.isStopRequested) return requestRender();
  if (entries.length && !stores.values.get("readErrors")?.length) {
    const hasOnlyReviews = entries.every((entry) => entry.is_standalone);
    if (entries.length === 1 && (isInArticleView || hasOnlyReviews)) navigateTo(`article/${entries[0].key}`);
    else if (hasOnlyReviews) navigateTo("article");
  }
  await runQueue();
}

export function createUploadButton(text, className = "button") {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) importFiles(files);
  };
  return tags.label({ class: `${className} upload` }, text, tags.input({ type: "file", multiple: true, onchange }));
}
