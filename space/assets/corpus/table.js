// The sortable table of articles.

import { createButton, tags } from "../dom.js";
import { getReview } from "../reviews.js";
import { buildRouteUrl, requestRender } from "../state.js";
import { commitChanges } from "../storage.js";
import { getColourStyle, getShortName } from "../techniques.js";
import { getStrictness } from "../workspace.js";

const { a, b, div, span, table, tbody, td, th, thead, tr } = tags;
const LEADING_TECHNIQUE_COUNT = 3;
// Laying out 500 rows after each scored batch would block the page.
const INITIAL_ROW_COUNT = 50;
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

/** With a `label`, only its findings count, and the articles without it are hidden. */
export const tableOptions = {
  sortColumn: "rate",
  isDescending: true,
  label: "",
  query: "",
  maxRowCount: INITIAL_ROW_COUNT,
};

const COLUMNS = {
  name: { heading: "Article" },
  rate: { heading: "Per 1,000 words", isNumeric: true },
  findingCount: { heading: "Findings", isNumeric: true },
  techniques: { heading: "Leading techniques" },
  outlet: { heading: "Outlet" },
  date: { heading: "Date" },
  genre: { heading: "Genre" },
  review: { heading: "Review" },
};

function buildRow(article) {
  const counts = article.label_counts[getStrictness()];
  const findingCount = counts.reduce(
    (total, [label, count]) => total + (["", label].includes(tableOptions.label) ? count : 0),
    0,
  );
  const { genre, columns } = article.record;
  const review = getReview(article);
  return {
    article,
    counts,
    name: article.name,
    rate: article.word_count ? (1000 * findingCount) / article.word_count : 0,
    findingCount,
    techniques: counts.length ? getShortName(counts[0][0]) : "",
    ...article.publication,
    // As in the report, the input's own column takes precedence over the prediction.
    genre: String(columns?.genre ?? (genre ? `${genre.label}${genre.unevaluated ? " (unevaluated)" : ""}` : "")),
    review: review ? (review.is_fully_read ? "Fully read" : "Started") : "",
  };
}

function compareRows(first, second) {
  const { sortColumn, isDescending } = tableOptions;
  const [firstValue, secondValue] = [first[sortColumn], second[sortColumn]];
  if (firstValue === "" || secondValue === "") return (firstValue === "") - (secondValue === "");
  const order = COLUMNS[sortColumn].isNumeric ? firstValue - secondValue : collator.compare(firstValue, secondValue);
  return isDescending ? -order : order;
}

export function listTableRows(articles) {
  const query = tableOptions.query.trim().toLowerCase();
  return articles
    .map(buildRow)
    .filter((row) => !tableOptions.label || row.findingCount)
    .filter((row) =>
      [row.name, row.outlet, row.date, row.genre, row.article.record.id].join(" ").toLowerCase().includes(query),
    )
    .sort(compareRows);
}

function createHeading([name, { heading, isNumeric }]) {
  const isSorted = tableOptions.sortColumn === name;
  const sortByColumn = () => {
    Object.assign(tableOptions, {
      sortColumn: name,
      isDescending: isSorted ? !tableOptions.isDescending : Boolean(isNumeric),
    });
    requestRender();
  };
  const direction = isSorted ? (tableOptions.isDescending ? "descending" : "ascending") : null;
  return th(
    { scope: "col", class: name, "aria-sort": direction },
    createButton(heading, sortByColumn, { class: null }),
  );
}

function createRow(row, maxRate) {
  const { key } = row.article;
  const chips = row.counts
    .slice(0, LEADING_TECHNIQUE_COUNT)
    .map(([label, count]) =>
      span({ class: "chip", style: getColourStyle(label) }, getShortName(label), " ", b({}, count)),
    );
  const removeArticle = () => commitChanges([["articles", key, undefined]]);
  return tr(
    {},
    td(
      { class: "name" },
      a(
        { href: buildRouteUrl(`article/${key}`), dir: "auto", title: row.article.record.id, "data-key": key },
        row.name,
      ),
    ),
    td(
      { class: "rate" },
      div({}, b({}, row.rate.toFixed(1)), span({ class: "bar", style: `--fraction: ${row.rate / (maxRate || 1)}` })),
    ),
    td({ class: "findingCount" }, row.findingCount),
    td({ class: "techniques" }, div({ class: "chips" }, chips)),
    ["outlet", "date", "genre", "review"].map((name) => td({ class: name }, row[name] || null)),
    td(
      { class: "remove" },
      createButton("×", removeArticle, {
        class: "link",
        "data-key": null,
        "aria-label": `Remove ${row.name}`,
        title: "Remove from the corpus",
      }),
    ),
  );
}

export function createTable(rows) {
  const maxRate = Math.max(0, ...rows.map(({ rate }) => rate));
  const visibleRows = rows.slice(0, tableOptions.maxRowCount);
  const showMoreRows = () => {
    tableOptions.maxRowCount += 2 * INITIAL_ROW_COUNT;
    requestRender();
  };
  return [
    table(
      {},
      thead({}, tr({}, Object.entries(COLUMNS).map(createHeading), td({}))),
      tbody(
        {},
        visibleRows.map((row) => createRow(row, maxRate)),
      ),
    ),
    visibleRows.length < rows.length &&
      div(
        { class: "toolbar" },
        span({ class: "hint" }, `The first ${visibleRows.length} of ${rows.length}`),
        createButton("Show more", showMoreRows),
      ),
  ];
}
