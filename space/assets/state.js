// The state that is not stored: the server's settings, the route and the error message.

export const settings = {};
export const state = { errorMessage: null };

const listeners = [];
export const subscribe = (listener) => listeners.push(listener);
export const requestRender = () => listeners.forEach((listener) => listener());

export function showError(error) {
  state.errorMessage = error?.message ?? null;
  requestRender();
}

/** The route is in the URL's fragment, which the server never receives: `#corpus`, or `#article/KEY`. */
export function getRoute() {
  const [view, articleKey] = location.hash.slice(1).split("/");
  return { view: ["corpus", "report"].includes(view) ? view : "article", articleKey };
}

// An absolute URL, because a relative one would resolve against Gradio's base URL and drop the query.
export const buildRouteUrl = (route) => new URL(`#${route}`, location.href).href;
export const navigateTo = (route) => location.assign(buildRouteUrl(route));
