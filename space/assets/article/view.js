// The article view: the text, the selected finding and the keyboard.

import { createNotices, createReviewStatus, createSummary } from "./details.js";
import { renderOnChange, tags } from "../dom.js";
import { createEditor } from "./editor.js";
import { createArticleText, markSelectedItem } from "./highlights.js";
import { createPanel, GENRE_ID } from "./panel.js";
import { ACCEPT, addSpan, getReview, listReviewItems, REJECT, saveDecision } from "../reviews.js";
import { addGenres } from "../scoring.js";
import { createSelectionBar } from "./selection.js";
import { callServer } from "../server.js";
import { getRoute, requestRender, settings } from "../state.js";
import { stores, versions } from "../storage.js";
import { getModelChoice, getStrictness, hasOtherModel } from "../workspace.js";

const { div, p } = tags;
// On a narrow screen the panel covers part of the text, so it opens only on request.
const narrowScreen = matchMedia("(max-width: 860px)");

const getArticle = () => (getRoute().view === "article" ? stores.articles.get(getRoute().articleKey) : undefined);

export function createArticleView() {
  let items = [];
  let selectedId = null;
  let openedVersion = null;
  let isModelMissing = false;
  const editor = createEditor();
  const panel = createPanel({ selectAdjacentItem, relabelItem, closePanel: () => selectId(null) });
  const [summary, notices, text, reviewStatus] = ["summary", "notices", "text", "article-footer"].map((name) =>
    div({ class: name }),
  );
  const disclaimer = p({ class: "hint disclaimer" }, settings.disclaimer);
  const results = div({ class: "results" }, div({}, summary, notices, text, reviewStatus, disclaimer), panel.element);
  const waitingMessage = p({ class: "hint" }, "This article is waiting to be scored.");
  const element = div({}, waitingMessage, editor.element, results, createSelectionBar(text, getArticle, addFinding));

  function selectId(id) {
    selectedId = id;
    requestRender();
  }

  function revealItem(item) {
    selectId(item.id);
    text.querySelector("mark.selected")?.scrollIntoView({ block: "nearest" });
  }

  /** Repeated calls cycle through `candidates`. */
  function getAdjacentItem(candidates, step) {
    const index = candidates.findIndex(({ id }) => id === selectedId);
    return candidates.at(index < 0 ? Math.min(step, 0) : (index + step) % candidates.length);
  }

  function selectAdjacentItem(step, label) {
    const candidates = items.filter((item) =>
      label ? item.isVisible && item.label === label : item.isVisible || item.id === selectedId,
    );
    if (candidates.length) revealItem(getAdjacentItem(candidates, step));
  }

  async function addFinding(article, span, replacedSpans) {
    await addSpan(article, span, replacedSpans);
    const isAddedSpan = ({ label, start, is_in_title }) =>
      label === span.label && start === span.start && is_in_title === span.is_in_title;
    selectId(items.find(({ decisions }) => decisions.some(isAddedSpan))?.id);
  }

  function relabelItem(item, label) {
    if (!item.is_added) return saveDecision(getArticle(), [item], label === item.label ? ACCEPT : label || undefined);
    if (label) return addFinding(getArticle(), { ...item.decisions[0], label }, item.decisions);
  }

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("textarea, select, input:not([type=checkbox], [type=radio])");
    if (!getArticle() || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const item = items.find(({ id }) => id === selectedId);
    const decideItem = (decision) => item && !item.is_added && saveDecision(getArticle(), [item], decision);
    const handlers = {
      a: () => decideItem(ACCEPT),
      r: () => decideItem(REJECT),
      n: () => selectAdjacentItem(1),
      p: () => selectAdjacentItem(-1),
      escape: () => selectId(null),
    };
    handlers[event.key.toLowerCase()]?.();
  });

  function openArticle(article, version) {
    openedVersion = version;
    isModelMissing = false;
    selectedId = narrowScreen.matches ? null : items.find(({ isVisible }) => isVisible)?.id;
    const { model, revision = null } = article.record;
    // Neither request is needed for reviewing, so a failure is not reported.
    callServer("has_model", { model, revision })
      .then((hasModel) => {
        if (openedVersion !== version) return;
        isModelMissing = !hasModel;
        requestRender();
        if (article.needs_genre && settings.has_genre_model) return addGenres([article]);
      })
      .catch(() => {});
  }

  function render() {
    const article = getArticle();
    const isWaiting = !article && stores.queue.has(getRoute().articleKey);
    editor.render(article);
    editor.element.hidden ||= isWaiting;
    waitingMessage.hidden = !isWaiting;
    results.hidden = !article;
    if (!article) return;
    items = listReviewItems(article);
    const version = [article.key, article.record.model, article.record.revision, article.model_choice].join();
    if (version !== openedVersion) openArticle(article, version);
    const hasChangedText = editor.hasChangedText();
    const dependencies = [version, getStrictness()];
    text.lang = article.record.language ?? "";
    text.classList.toggle("outdated", hasChangedText || hasOtherModel(article));
    renderOnChange(summary, [article, getStrictness()], () =>
      createSummary(article, {
        editArticle: () => editor.open(article),
        selectGenre: () => selectId(GENRE_ID),
        selectLabel: (label) => selectAdjacentItem(1, label),
      }),
    );
    renderOnChange(notices, [...dependencies, hasChangedText, isModelMissing, getModelChoice()], () =>
      createNotices(article, { hasChangedText, isModelMissing }),
    );
    renderOnChange(text, [...dependencies, getReview(article)], () =>
      createArticleText(article, items, (candidates) => revealItem(getAdjacentItem(candidates, 1))),
    );
    renderOnChange(reviewStatus, [...dependencies, versions.reviews, stores.values.get("sample")], () =>
      createReviewStatus(article, items),
    );
    markSelectedItem(
      text,
      items.find(({ id }) => id === selectedId),
    );
    panel.render(article, items, selectedId);
  }

  return { element, render };
}
