// IndexedDB, mirrored in memory. The mirror changes only after a commit, so whatever the page shows is saved.

import { requestRender } from "./state.js";

/** `queue` has the documents that await scoring. `values` has the preferences, the sample and the read errors. */
export const stores = { articles: new Map(), reviews: new Map(), queue: new Map(), values: new Map() };
/** Each store's number of commits, as a dependency for rendering. */
export const versions = { articles: 0, reviews: 0, queue: 0, values: 0 };

const STORE_NAMES = Object.keys(stores);
const otherTabs = new BroadcastChannel("swaylens");
let database;
let lastCommit;
let persistenceRequest;

/** Exempt the storage from eviction when the disk is full. Some browsers prompt, so this asks once. */
export const requestPersistence = () => (persistenceRequest ??= navigator.storage?.persist?.());

const awaitRequest = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

export async function openStorage() {
  const request = indexedDB.open("swaylens", 1);
  request.onupgradeneeded = () => STORE_NAMES.forEach((name) => request.result.createObjectStore(name));
  database = await awaitRequest(request);
  otherTabs.onmessage = ({ data }) => mirrorEntries(data);
  for (const name of STORE_NAMES) {
    const store = database.transaction(name).objectStore(name);
    const [keys, values] = await Promise.all([store.getAllKeys(), store.getAll()].map(awaitRequest));
    keys.forEach((key, index) => stores[name].set(key, values[index]));
  }
}

function mirrorEntries(entries) {
  for (const [name, key, value] of entries) {
    if (value === undefined) stores[name].delete(key);
    else stores[name].set(key, value);
    versions[name] += 1;
  }
  requestRender();
}

/**
 * Commit `[storeName, key, value]` changes atomically. An undefined value deletes the entry. A function receives the
 * stored value and returns the new one, so that quick clicks and other tabs do not overwrite each other.
 */
export const commitChanges = (changes) => (lastCommit = runTransaction(changes));

async function runTransaction(changes) {
  const transaction = database.transaction(STORE_NAMES, "readwrite");
  const committed = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () =>
      reject(new Error(`the browser could not save this change (${transaction.error?.name})`));
  });
  const entries = [];
  for (const [name, key, change] of changes) {
    const store = transaction.objectStore(name);
    const value = typeof change === "function" ? change(await awaitRequest(store.get(key))) : change;
    if (value === undefined) store.delete(key);
    else store.put(value, key);
    entries.push([name, key, value]);
  }
  await committed;
  otherTabs.postMessage(entries);
  mirrorEntries(entries);
}

/** Transactions complete in order, so the mirror is current once the last has settled. */
export const waitForCommits = () => Promise.allSettled([lastCommit]);

export const saveValue = (key, value) => commitChanges([["values", key, value]]);

export const listDeletions = (name) => [...stores[name].keys()].map((key) => [name, key, undefined]);

export const clearStorage = () => commitChanges(STORE_NAMES.flatMap(listDeletions));
