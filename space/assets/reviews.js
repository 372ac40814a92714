// Review decisions, as reviews.py defines them. They are saved without the server, so a dropped connection loses none.

import { commitChanges, requestPersistence, stores } from "./storage.js";
import { getStrictness } from "./workspace.js";

export const ACCEPT = "accept";
export const REJECT = "reject";

export const getReview = (article) => stores.reviews.get(article.content_key);

const isOverlapping = (first, second) =>
  first.label === second.label &&
  first.is_in_title === second.is_in_title &&
  first.start < second.end &&
  second.start < first.end;

const isSameSpan = (first, second) =>
  isOverlapping(first, second) && first.start === second.start && first.end === second.end;

const listSpans = ({ label, is_in_title, is_whole_line, spans }) =>
  spans.map(([start, end]) => ({ label, start, end, is_in_title, is_whole_line }));

/** Join the model's findings with the decisions on their words, and append the added spans, in reading order. */
export function listReviewItems(article) {
  const decisions = getReview(article)?.decisions ?? [];
  const unmatched = new Set(decisions);
  const items = article.findings.map((finding) => {
    const spans = listSpans(finding);
    // A decision on a whole line applies to all its findings with that label; any other applies to the first.
    const matches = decisions.filter(
      (decision) =>
        (unmatched.has(decision) || decision.is_whole_line) && spans.some((span) => isOverlapping(span, decision)),
    );
    matches.forEach((decision) => unmatched.delete(decision));
    const spanMatches = matches.filter((decision) => !decision.is_whole_line);
    return buildItem(finding, spanMatches.length ? spanMatches : matches);
  });
  for (const decision of unmatched) {
    if (decision.decision === REJECT) continue; // This model does not suggest it. It stays in the review.
    items.push(buildItem({ ...decision, spans: [[decision.start, decision.end]], is_added: true }, [decision]));
  }
  return items.sort(
    (first, second) => second.is_in_title - first.is_in_title || first.spans[0][0] - second.spans[0][0],
  );
}

function buildItem(finding, decisions) {
  const accepted = decisions.filter(({ decision }) => decision !== REJECT);
  const decision = (accepted[0] ?? decisions[0])?.decision;
  const acceptedSpans = accepted.filter((span) => !span.is_whole_line).map(({ start, end }) => [start, end]);
  return {
    ...finding,
    id: [finding.is_added ? "added" : "found", finding.is_in_title, ...finding.spans[0], finding.label].join(":"),
    spans: acceptedSpans.length ? acceptedSpans : finding.spans,
    decisions,
    decision,
    currentLabel: [undefined, ACCEPT, REJECT].includes(decision) ? finding.label : decision,
    isVisible: Boolean(decision) || finding.max_strictness >= getStrictness(),
  };
}

export const listUndecidedItems = (items) => items.filter((item) => item.isVisible && !item.decision);

/** The fields of a review that identify `article`. */
export function getReviewHeader({ record, text }) {
  const { id, text_sha256, language, model } = record;
  return { id, text_sha256, title: record.title ?? null, language, model, text };
}

function updateReview(article, getChanges) {
  const update = (stored = { decisions: [], is_fully_read: false }) => {
    const review = { ...getReviewHeader(article), ...stored, model: article.record.model, ...getChanges(stored) };
    return review.decisions.length || review.is_fully_read ? review : undefined;
  };
  requestPersistence();
  return commitChanges([["reviews", article.content_key, update]]);
}

/** An undefined `decision` withdraws the decision, and with it the mark "fully read". */
export function saveDecision(article, items, decision) {
  const spans = items.flatMap(listSpans);
  // A line's decision is kept while it applies to other findings; decisions on spans take precedence over it.
  const previous = items.flatMap((item) => item.decisions.filter((span) => !decision || !span.is_whole_line));
  const replaced = [...spans, ...previous];
  return updateReview(article, ({ decisions, is_fully_read }) => ({
    decisions: [
      ...decisions.filter((stored) => !replaced.some((span) => isSameSpan(span, stored))),
      ...(decision ? spans.map((span) => ({ ...span, decision })) : []),
    ],
    is_fully_read: is_fully_read && (Boolean(decision) || items.every((item) => item.is_added)),
  }));
}

/** Add `span`, which replaces `replacedSpans` and any decision on the same label and words. */
export const addSpan = (article, span, replacedSpans = []) =>
  updateReview(article, ({ decisions }) => ({
    decisions: [
      ...decisions.filter(
        (stored) =>
          (stored.is_whole_line || !isOverlapping(stored, span)) &&
          !replacedSpans.some((other) => isSameSpan(other, stored)),
      ),
      { ...span, decision: ACCEPT },
    ],
  }));

export const setFullyRead = (article, isFullyRead) => updateReview(article, () => ({ is_fully_read: isFullyRead }));

/** Merge a review from a file into `stored`. On the same label and words, the browser's decision is kept. */
export function mergeReviews(stored, imported) {
  if (!stored) return imported;
  const additions = imported.decisions.filter(
    (span) => !stored.decisions.some((other) => (span.is_whole_line ? isSameSpan : isOverlapping)(span, other)),
  );
  return {
    ...stored,
    decisions: [...stored.decisions, ...additions],
    is_fully_read: stored.is_fully_read || imported.is_fully_read,
  };
}
