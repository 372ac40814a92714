// The entry point, which page.py calls with Gradio's element and server function.

import { createArticleView } from "./article/view.js";
import { createCorpusView } from "./corpus/view.js";
import { createNotice, tags } from "./dom.js";
import { createFooter, createHeader } from "./header.js";
import { createReportView } from "./report/view.js";
import { connectServer } from "./server.js";
import { getRoute, requestRender, settings, showError, subscribe } from "./state.js";
import { openStorage } from "./storage.js";
import { importFiles } from "./uploads.js";

const loadStylesheet = (fileName) =>
  new Promise((onload) =>
    document.head.append(tags.link({ rel: "stylesheet", href: new URL(fileName, import.meta.url), onload })),
  );

function acceptDroppedFiles() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    importFiles([...event.dataTransfer.files]);
  });
}

export async function startWorkbench(root, serverFunction, serverSettings) {
  Object.assign(settings, serverSettings);
  connectServer(serverFunction);
  await Promise.all(["style.css", "article/style.css", "corpus/style.css", "report/style.css"].map(loadStylesheet));
  try {
    await openStorage();
  } catch {
    const link = tags.a({ class: "link", href: location.href, target: "_blank" }, "Open it in its own tab");
    root.append(createNotice("This page keeps your work in the browser's storage, which is blocked here.", link));
    return;
  }
  const views = { article: createArticleView(), corpus: createCorpusView(), report: createReportView() };
  const [header, footer] = [createHeader(), createFooter()];
  root.append(
    header.element,
    tags.div(
      { class: "views" },
      Object.values(views).map(({ element }) => element),
    ),
    footer.element,
  );

  subscribe(() => {
    const { view } = getRoute();
    for (const [name, { element }] of Object.entries(views)) element.hidden = name !== view;
    for (const component of [header, views[view], footer]) component.render();
  });
  addEventListener("hashchange", () => {
    showError(null);
    if (getRoute().view === "article") scrollTo(0, 0);
  });
  // Every failed action ends here, so handlers need no error handling of their own.
  addEventListener("unhandledrejection", ({ reason }) => showError(reason));
  acceptDroppedFiles();
  requestRender();
}
