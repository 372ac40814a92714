// The text box for pasting or editing an article.

import { createButton, formatCount, renderOnChange, tags } from "../dom.js";
import { getReview } from "../reviews.js";
import { scoreArticle } from "../scoring.js";
import { buildRouteUrl, navigateTo, requestRender, settings, showError } from "../state.js";
import { versions } from "../storage.js";
import { createUploadButton } from "../uploads.js";
import { listStandaloneArticles } from "../workspace.js";

const { a, div, h1, h3, li, p, span, textarea, ul } = tags;

export function createEditor() {
  let editedArticle = null;
  const textBox = textarea({
    "aria-label": "Article text",
    dir: "auto",
    placeholder: `Paste an article of up to ${settings.max_character_count.toLocaleString("en")} characters`,
    oninput: requestRender,
  });
  const submitButton = createButton("Find techniques", submitText, { class: "button primary" });
  const cancelButton = createButton("Cancel", close);
  const exampleButtons = Object.entries(settings.examples).map(([name, text]) =>
    createButton(name, () => submitExample(text), { class: "link" }),
  );
  const introduction = div({}, h1({}, "Find persuasion techniques in news"), p({ class: "hint" }, settings.disclaimer));
  const sources = div(
    { class: "toolbar" },
    createUploadButton("Open files"),
    span({ class: "hint" }, "or try an example:"),
    exampleButtons,
  );
  const history = div({ class: "history" });
  const element = div(
    { class: "editor" },
    introduction,
    textBox,
    div({ class: "toolbar" }, submitButton, cancelButton, sources),
    history,
  );

  async function submitText() {
    showError(null);
    submitButton.disabled = true;
    submitButton.textContent = "Reading…";
    try {
      const key = await scoreArticle({ text: textBox.value, title: editedArticle?.record.title });
      navigateTo(`article/${key}`);
      close();
    } finally {
      submitButton.disabled = false;
      submitButton.textContent = "Find techniques";
    }
  }

  function submitExample(text) {
    textBox.value = text;
    return submitText();
  }

  function open(article) {
    editedArticle = article;
    textBox.value = article.text;
    requestRender();
    textBox.focus();
  }

  function close() {
    editedArticle = null;
    textBox.value = "";
    requestRender();
  }

  function createHistory() {
    const entries = listStandaloneArticles()
      .reverse()
      .map((article) => {
        const isReviewed = Boolean(getReview(article));
        const details = `${formatCount(article.word_count, "word")}${isReviewed ? " · has verdicts" : ""}`;
        return li(
          {},
          a({ href: buildRouteUrl(`article/${article.key}`), dir: "auto" }, article.name),
          span({ class: "hint" }, details),
        );
      });
    return entries.length > 0 && [h3({}, "Pasted or reviewed earlier, and kept in this browser"), ul({}, entries)];
  }

  function render(article) {
    if (editedArticle && editedArticle.key !== article?.key) close();
    element.hidden = Boolean(article) && !editedArticle;
    element.classList.toggle("editing", Boolean(editedArticle));
    introduction.hidden = sources.hidden = history.hidden = Boolean(article);
    cancelButton.hidden = !article;
    if (!article) renderOnChange(history, [versions.articles, versions.reviews], createHistory);
  }

  // A textarea normalizes line breaks.
  const hasChangedText = () => Boolean(editedArticle) && textBox.value !== editedArticle.text.replace(/\r\n?/g, "\n");

  return { element, render, open, hasChangedText };
}
