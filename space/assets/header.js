// The header (views, strictness and model), the error message, and the footer on stored data.

import { createButton, createSelect, formatCount, formatSentence, renderOnChange, tags } from "./dom.js";
import { downloadAllReviews } from "./downloads.js";
import { buildRouteUrl, getRoute, navigateTo, settings, showError, state } from "./state.js";
import { clearStorage, commitChanges, saveValue, stores } from "./storage.js";
import { getModelChoice, getStrictness, listCorpusArticles } from "./workspace.js";

const { a, b, div, header, input, label, nav, span } = tags;

const resetPreferences = () => commitChanges(["strictness", "model"].map((key) => ["values", key, undefined]));

function createControls() {
  const levels = settings.strictness_levels.map(({ name, description }, index) => {
    const attributes = { type: "radio", name: "strictness", "data-key": name, checked: index === getStrictness() };
    return label(
      { title: formatSentence(description) },
      input({ ...attributes, onchange: () => saveValue("strictness", index) }),
      name,
    );
  });
  const isDefault = getStrictness() === settings.default_strictness && getModelChoice() === settings.models[0];
  return [
    span({ class: "hint level-description" }, formatSentence(settings.strictness_levels[getStrictness()].description)),
    div({ class: "segments", role: "radiogroup", "aria-label": "Strictness" }, levels),
    createSelect(
      "Model",
      settings.models.map((model) => [model, model]),
      getModelChoice(),
      (model) => saveValue("model", model),
    ),
    createButton("Reset", resetPreferences, {
      class: "link",
      disabled: isDefault,
      title: "Restore the default strictness and model",
    }),
  ];
}

export function createHeader() {
  const [navigation, controls, errorContainer] = [
    nav({}),
    div({ class: "controls" }),
    div({ class: "error-container", role: "alert" }),
  ];
  let articleRoute = "article";

  function render() {
    const { view, articleKey } = getRoute();
    if (view === "article") articleRoute = articleKey ? `article/${articleKey}` : "article";
    const articleCount = listCorpusArticles().length;
    const createTab = (name, route, ...children) =>
      a({ href: buildRouteUrl(route), "data-key": name, "aria-current": view === name ? "page" : null }, children);
    renderOnChange(navigation, [view, articleRoute, articleCount], () => [
      createTab("article", articleRoute, "Article"),
      createTab("corpus", "corpus", "Corpus", articleCount > 0 && span({ class: "count" }, articleCount)),
      createTab("report", "report", "Report"),
    ]);
    renderOnChange(controls, [getStrictness(), getModelChoice()], createControls);
    renderOnChange(
      errorContainer,
      [state.errorMessage],
      () =>
        state.errorMessage &&
        div(
          { class: "notice" },
          span({}, formatSentence(state.errorMessage)),
          createButton("Dismiss", () => showError(null)),
        ),
    );
  }

  return { element: header({}, b({ class: "brand" }, "swaylens"), navigation, controls, errorContainer), render };
}

async function forgetEverything() {
  if (!confirm("Delete all articles and verdicts from this browser? Verdicts that you have not downloaded are lost."))
    return;
  await clearStorage();
  navigateTo("article");
  location.reload(); // Also drops the text box's content and any running upload.
}

export function createFooter() {
  const element = div({ class: "toolbar storage-status" });
  const render = () =>
    renderOnChange(element, [stores.reviews.size], () => [
      span(
        { class: "hint" },
        "The server keeps nothing. ",
        stores.reviews.size
          ? `This browser keeps your verdicts on ${formatCount(stores.reviews.size, "article")}.`
          : "Articles and verdicts stay in this browser.",
      ),
      stores.reviews.size > 0 && createButton("Download all verdicts", downloadAllReviews, { class: "link" }),
      createButton("Forget everything", forgetEverything, { class: "link" }),
    ]);
  return { element, render };
}
