// The corpus view: uploads, progress, read errors, filters and the table.

import { createTable, listTableRows, tableOptions } from "./table.js";
import { createButton, createNotice, createSelect, formatCount, renderOnChange, tags } from "../dom.js";
import { createDownloadButtons } from "../downloads.js";
import { job, listArticlesWithoutGenre, rescoreCorpusArticles, runQueue, stopQueue } from "../scoring.js";
import { buildRouteUrl, requestRender, settings } from "../state.js";
import { commitChanges, listDeletions, stores, versions } from "../storage.js";
import { getTechnique } from "../techniques.js";
import { createUploadButton, reading, readOptions } from "../uploads.js";
import { getModelChoice, getStrictness, hasOtherModel, listCorpusArticles } from "../workspace.js";

const { a, b, details, div, h1, input, label, li, p, progress, span, summary, ul } = tags;

function clearCorpus() {
  if (!confirm("Remove all articles from the corpus? Your verdicts are kept.")) return;
  const articleDeletions = listCorpusArticles().map(({ key }) => ["articles", key, undefined]);
  const valueDeletions = ["readErrors", "sample", "reportOptions"].map((key) => ["values", key, undefined]);
  return commitChanges([...articleDeletions, ...listDeletions("queue"), ...valueDeletions]);
}

const createReadOption = (name, text, placeholder) =>
  label(
    { class: "field" },
    span({}, text),
    input({ type: "text", placeholder, oninput: ({ target }) => (readOptions[name] = target.value) }),
  );

function createProgress() {
  const status = span({ role: "status" });
  const bar = progress({ "aria-label": "Progress" });
  const stopButton = createButton("Stop", () => {
    reading.isStopRequested = true;
    stopQueue();
  });
  const resumeButton = createButton("Resume", runQueue);
  const discardButton = createButton("Discard the rest", () => commitChanges(listDeletions("queue")));
  const element = div({ class: "progress" }, status, bar, stopButton, resumeButton, discardButton);

  function render(articles) {
    const isActive = Boolean(reading.status) || (job.isRunning && !job.isStopRequested);
    const totalCount = new Set([...articles.map(({ key }) => key), ...stores.queue.keys()]).size;
    const remainingCount = stores.queue.size || listArticlesWithoutGenre().length;
    const phase = stores.queue.size ? "Scored" : "All articles are ranked. Adding genres:";
    element.hidden = !reading.status && !remainingCount;
    status.textContent =
      reading.status ?? `${isActive ? "" : "Stopped. "}${phase} ${totalCount - remainingCount} of ${totalCount}`;
    if (reading.status || !totalCount) bar.removeAttribute("value");
    else bar.value = 1 - remainingCount / totalCount;
    stopButton.hidden = !isActive;
    resumeButton.hidden = isActive;
    discardButton.hidden = isActive || !stores.queue.size;
  }

  return { element, render };
}

function createReadErrors(messages = []) {
  const heading = summary({}, b({}, `${formatCount(messages.length, "item")} could not be read`));
  return (
    messages.length > 0 &&
    details(
      { class: "notice read-errors", open: messages.length <= 5 },
      heading,
      ul(
        {},
        messages.map((message) => li({}, message)),
      ),
    )
  );
}

export function createOutdatedNotice(articles) {
  const outdatedArticles = articles.filter((article) => hasOtherModel(article) && !stores.queue.has(article.key));
  const message = `${formatCount(outdatedArticles.length, "article")} scored with a model other than ${getModelChoice()}.`;
  const rescoreButton = createButton("Analyse again", () => rescoreCorpusArticles(outdatedArticles));
  return outdatedArticles.length > 0 && createNotice(span({}, b({}, "Out of date: "), message), rescoreButton);
}

export function createCorpusView() {
  const setTableOption = (name) => (value) => {
    tableOptions[name] = value;
    requestRender();
  };
  const [heading, techniqueFilter, readErrors, notices, tableContainer] = [
    h1({}),
    div({}),
    div({}),
    div({}),
    div({ class: "table" }),
  ];
  const progressBar = createProgress();
  const emptyMessage = div(
    { class: "empty-state" },
    h1({}, "Screen many articles"),
    p(
      {},
      `Drop up to ${settings.max_article_count} articles here. A findings file from the command line or a reviews file opens too.`,
    ),
    createUploadButton("Choose files", "button primary"),
    p(
      { class: "hint" },
      settings.input_extensions.join(" "),
      `, also compressed; up to ${settings.max_upload_bytes / 2 ** 20} MB a file.`,
    ),
  );
  const searchBox = input({
    type: "search",
    placeholder: "Title, outlet…",
    oninput: ({ target }) => setTableOption("query")(target.value),
  });
  const actions = div(
    { class: "toolbar" },
    heading,
    createUploadButton("Add files", "button push"),
    createButton("Clear corpus", clearCorpus),
    a({ class: "button primary", href: buildRouteUrl("report") }, "See the report"),
  );
  const filters = div(
    { class: "toolbar filters" },
    techniqueFilter,
    label({ class: "field" }, span({}, "Search"), searchBox),
    createDownloadButtons(listCorpusArticles, "corpus"),
  );
  const fileOptions = details(
    { class: "file-options" },
    summary({}, "Options for reading files"),
    div(
      { class: "toolbar" },
      createReadOption("text_column", "Text column", "text"),
      createReadOption("encoding", "Encoding", "detected"),
    ),
  );
  const element = div(
    { class: "stack" },
    emptyMessage,
    actions,
    progressBar.element,
    readErrors,
    notices,
    filters,
    tableContainer,
    fileOptions,
  );

  function render() {
    const articles = listCorpusArticles();
    const labels = [...new Set(articles.flatMap((article) => article.label_counts[0].map(([label]) => label)))].sort();
    if (!labels.includes(tableOptions.label)) tableOptions.label = "";
    emptyMessage.hidden = articles.length + stores.queue.size > 0;
    actions.hidden = !emptyMessage.hidden;
    filters.hidden = tableContainer.hidden = !articles.length;
    progressBar.render(articles);
    renderOnChange(readErrors, [String(stores.values.get("readErrors"))], () =>
      createReadErrors(stores.values.get("readErrors")),
    );
    renderOnChange(notices, [versions.articles, versions.queue, getModelChoice()], () =>
      createOutdatedNotice(articles),
    );
    renderOnChange(techniqueFilter, [labels.join()], () => {
      const options = [["", "All techniques"], ...labels.map((label) => [label, getTechnique(label).name])];
      return createSelect("Technique", options, tableOptions.label, setTableOption("label"));
    });
    // Replacing a row between pointerdown and pointerup would swallow the click.
    if (job.isRunning && tableContainer.matches(":active")) return;
    renderOnChange(
      tableContainer,
      [versions.articles, versions.reviews, getStrictness(), ...Object.values(tableOptions)],
      () => {
        const rows = listTableRows(articles);
        heading.textContent = `${rows.length < articles.length ? `${rows.length} of ` : ""}${formatCount(articles.length, "article")}`;
        return createTable(rows);
      },
    );
  }

  return { element, render };
}
