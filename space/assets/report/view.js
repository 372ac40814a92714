// The report view: the options of `swaylens report`, the validation loop, and the report's own page in a frame.

import { createOutdatedNotice } from "../corpus/view.js";
import { createButton, createNotice, createSelect, formatCount, formatSentence, renderOnChange, tags } from "../dom.js";
import { decodeBase64, getArticleReview, listModelLabels, saveFile } from "../downloads.js";
import { getReview } from "../reviews.js";
import { getCorpusSignature } from "../sample.js";
import { job, listArticlesWithoutGenre } from "../scoring.js";
import { callServer } from "../server.js";
import { buildRouteUrl, requestRender } from "../state.js";
import { saveValue, stores, versions } from "../storage.js";
import { createValidation, listValidationReviews } from "./validation.js";
import { getModelChoice, getStrictness, listCorpusArticles, toStoredRecord } from "../workspace.js";

const { a, div, h1, iframe, input, label, p, span } = tags;
const NONE = ["", "none"];

/** The stored options, without those that name a column or value that the corpus no longer has. */
function resolveOptions(columns) {
  const options = { group: "outlet", ...stores.values.get("reportOptions") };
  for (const name of ["group", "crossed", "standardize", "cluster"]) {
    if (!Object.hasOwn(columns, options[name])) options[name] = "";
  }
  const by = [...new Set([options.group, options.crossed].filter(Boolean))].join();
  const where = listFilters(columns).includes(options.where) ? options.where : "";
  return { ...options, by, where, reference: (by && options.reference) || "" };
}

const listFilters = (columns) =>
  Object.entries(columns).flatMap(([name, values]) => values.map((value) => `${name}=${value}`));

function buildParameters({ by, where, standardize, reference, cluster, appliesReviews }) {
  const articles = listCorpusArticles();
  const reviews = appliesReviews ? articles.filter(getReview).map(getArticleReview) : [];
  const validation = listValidationReviews();
  const request = {
    by,
    where,
    standardize,
    reference,
    cluster,
    reviews,
    validation,
    model_labels: listModelLabels(articles),
  };
  return { articles: articles.map(toStoredRecord), strictness: getStrictness(), request };
}

/** The report has no scripts, and the sandbox allows none. The shared origin lets this page measure its height. */
function createFrame(html) {
  const url = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  const fitHeight = ({ target }) => {
    const page = target.contentDocument.documentElement;
    new ResizeObserver(() => (target.style.height = `${page.offsetHeight + 1}px`)).observe(page);
    URL.revokeObjectURL(url);
  };
  const sandbox = "allow-same-origin allow-downloads allow-popups allow-popups-to-escape-sandbox";
  return iframe({ title: "Report", sandbox, src: url, onload: fitHeight });
}

function createControls(columns, report) {
  const options = resolveOptions(columns);
  // A reference group belongs to one grouping and filter.
  const saveOption = (name, value) =>
    saveValue("reportOptions", (stored) => ({
      ...stored,
      ...(["group", "crossed", "where"].includes(name) && { reference: "" }),
      [name]: value,
    }));
  const createOption = (text, name, values) =>
    createSelect(text, [NONE, ...values.map((value) => [value, value])], options[name], (value) =>
      saveOption(name, value),
    );
  const names = Object.keys(columns);
  const downloadRates = async (formatName) => {
    const content = await callServer("export_rates", { ...buildParameters(options), format_name: formatName });
    saveFile(`corpus-rates.${formatName}`, decodeBase64(content));
  };
  const reviewsCheckbox = input({
    type: "checkbox",
    "data-key": "reviews",
    checked: options.appliesReviews,
    onchange: ({ target }) => saveOption("appliesReviews", target.checked),
  });
  return [
    div(
      { class: "report-options" },
      createOption("Group by", "group", names),
      createOption("Crossed with", "crossed", names),
      createOption("Compare with", "reference", report.group_names ?? [options.reference].filter(Boolean)),
      createOption("Standardise by", "standardize", names),
      createOption("Cluster by", "cluster", names),
      createOption("Keep only", "where", listFilters(columns)),
    ),
    div(
      { class: "toolbar" },
      label({ class: "check" }, reviewsCheckbox, "Apply my verdicts"),
      span({ class: "hint" }, "Leaves out rejected findings and adds missed ones, except in titles."),
      report.html &&
        div(
          { class: "downloads push" },
          span({}, "Download"),
          createButton("Report", () => saveFile("corpus-report.html", report.html), { class: "link" }),
          createButton("Rates as Excel", () => downloadRates("xlsx"), { class: "link" }),
          createButton("Rates as CSV", () => downloadRates("csv"), { class: "link" }),
        ),
    ),
  ];
}

export function createReportView() {
  let columns = {};
  let report = {};
  let loadedInputs = null;
  let isLoading = false;
  const [notices, controls, validation, content] = ["stack", "stack", "validation", "report"].map((name) =>
    div({ class: name }),
  );
  const emptyMessage = div(
    { class: "empty-state" },
    h1({}, "Who uses what, and is it changing?"),
    p({}, "The report compares outlets, genres or periods, with intervals. It needs a corpus."),
    a({ class: "button primary", href: buildRouteUrl("corpus") }, "Add articles"),
  );
  const body = div({ class: "stack" }, notices, controls, validation, content);

  // A running job changes the articles twice a second, so the report is rebuilt only when one of its phases ends.
  const describeInputs = () =>
    JSON.stringify([
      job.isRunning ? !stores.queue.size : versions.articles,
      versions.reviews,
      getStrictness(),
      stores.values.get("reportOptions"),
      stores.values.get("sample"),
    ]);

  async function loadReport() {
    isLoading = true;
    loadedInputs = describeInputs();
    try {
      const records = listCorpusArticles().map(({ record: { language, model, genre, columns } }) => ({
        language,
        model,
        genre,
        columns,
      }));
      columns = await callServer("list_columns", { records });
      report = await callServer("render_report", buildParameters(resolveOptions(columns)));
    } catch (error) {
      report = { errorMessage: error.message };
    }
    isLoading = false;
    requestRender();
  }

  function createContent() {
    if (report.html) return createFrame(report.html);
    if (!report.errorMessage) return p({ class: "hint" }, "Building the report…");
    return createNotice(formatSentence(report.errorMessage), createButton("Retry", loadReport));
  }

  function render() {
    const articles = listCorpusArticles();
    emptyMessage.hidden = articles.length > 0;
    body.hidden = !articles.length;
    if (!articles.length) return;
    if (!isLoading && describeInputs() !== loadedInputs) loadReport();
    body.ariaBusy = isLoading;
    const genrelessCount = listArticlesWithoutGenre().length;
    renderOnChange(notices, [versions.articles, versions.queue, getModelChoice()], () => [
      createOutdatedNotice(articles),
      stores.queue.size
        ? createNotice(`Incomplete: ${formatCount(stores.queue.size, "article")} not scored yet.`)
        : genrelessCount > 0 &&
          createNotice(`${formatCount(genrelessCount, "article")} without a predicted genre yet.`),
    ]);
    renderOnChange(controls, [columns, report], () => createControls(columns, report));
    const { by } = resolveOptions(columns);
    const sample = stores.values.get("sample");
    // The sample's form does not depend on the report, and would lose its input if it were rebuilt with it.
    renderOnChange(validation, [by, sample, sample && report, getCorpusSignature(), versions.reviews], () =>
      createValidation(by, report.overall_row),
    );
    renderOnChange(content, [report.html, report.errorMessage], createContent);
  }

  return { element: div({}, emptyMessage, body), render };
}
