/** Keeps the state in the browser's history. Another tab or another file is a new entry, which Back undoes. */
import { effect, signal } from "@preact/signals";
import { DEFAULT_EXAMPLE } from "./examples.js";
import { files, openExample, openFiles, openSyntheticTrace, SLOTS } from "./files.js";
import { addressOf, describe, restore } from "./link.js";
import { notice, runTask } from "./notice.js";
import { servedNames, servedSource } from "./sources.js";
import { forgetAll, forgetOldest, hasUnsavedWork, newId } from "./store.js";
import { view } from "./view.js";

/** Changing the address costs a browser a frame, so it waits for a pause. The entry's own record does not. */
const ADDRESS_DELAY_MS = 1000;
const SERVED_KEY = "served";
/** The id of the entry on show. */
const SHOWN_KEY = "shown";
const ENTRY_KEYS = ["tab", ...SLOTS, ...SLOTS.flatMap((slot) => [`${slot}.name`, `${slot}.options`])];

/** How many restorations are under way. Nothing is recorded meanwhile. */
const restorations = signal(0);
let lastRestoration: Promise<unknown> = Promise.resolve();
/** What the current entry holds. Null until it has been shown. */
let recorded: URLSearchParams | null = null;
let isForgetting = false;

/** Where the user has forbidden storage, the address alone keeps the state. */
function records(): Storage | undefined {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

function currentParams(): URLSearchParams {
  return new URLSearchParams((history.state && records()?.getItem(history.state)) ?? location.hash.slice(1));
}

/** If the address changes while a reload is under way, Chromium loads the old one and drops the entry's id. */
function recoverEntry(): void {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (navigation?.type === "reload" && !history.state) {
    history.replaceState(records()?.getItem(SHOWN_KEY), "");
  }
}

function isNewEntry(before: URLSearchParams, after: URLSearchParams): boolean {
  const differs = (key: string) => before.get(key) !== after.get(key);
  return ENTRY_KEYS.some(differs) || (before.has("draft") && differs("draft"));
}

function record(params: URLSearchParams): void {
  if (recorded && isNewEntry(recorded, params)) {
    history.replaceState(history.state, "", addressOf(recorded));
    history.pushState(newId(), "", addressOf(params));
  } else if (!history.state) {
    history.replaceState(newId(), "", addressOf(params));
  }
  recorded = params;
  records()?.setItem(history.state, String(params));
  records()?.setItem(SHOWN_KEY, history.state);
}

function followState(): (() => void) | undefined {
  const params = describe();
  if (restorations.value > 0) {
    return undefined;
  }
  record(params);
  const timer = setTimeout(
    () => history.replaceState(history.state, "", addressOf(params)),
    ADDRESS_DELAY_MS,
  );
  return () => clearTimeout(timer);
}

/** One after another, as Back may be pressed again before an entry's files are read. */
async function whileRestoring(name: string, work: () => Promise<void>): Promise<void> {
  restorations.value++;
  records()?.removeItem(SHOWN_KEY);
  const before = lastRestoration;
  lastRestoration = runTask(name, () => before.then(work));
  await lastRestoration;
  recorded = null;
  restorations.value--;
}

async function openServed(names: readonly string[]): Promise<void> {
  const sources = await Promise.all(names.map((name) => servedSource(name, names)));
  const found = sources.filter((source) => source !== undefined);
  if ((await openFiles(found)) && found.length === names.length) {
    records()?.setItem(SERVED_KEY, JSON.stringify(names));
  }
}

async function openDefault(): Promise<void> {
  const chosen = view.value;
  await openExample(DEFAULT_EXAMPLE);
  const { plan, trace } = files.value;
  if (plan && !trace) {
    await openSyntheticTrace(plan);
  }
  view.value = chosen;
}

async function showFirstEntry(params: URLSearchParams, served: readonly string[]): Promise<void> {
  if (!params.has("plan")) {
    await openServed(served);
    await (files.value.plan ? undefined : openDefault());
  } else if (!history.state) {
    // A link was followed, and it counts for more than the server's files.
    records()?.setItem(SERVED_KEY, JSON.stringify(served));
  }
  if (params.size > 0) {
    await restore(params);
  }
}

export async function start(): Promise<void> {
  recoverEntry();
  const params = currentParams();
  const listed = servedNames();
  const started = whileRestoring("Starting", async () => showFirstEntry(params, await listed));
  effect(followState);
  addEventListener("popstate", () => {
    const entry = currentParams();
    notice.value = null;
    void whileRestoring("Restoring the view", () => restore(entry));
  });
  addEventListener("beforeunload", (event) => hasUnsavedWork() && !isForgetting && event.preventDefault());
  await runTask("Starting", async () => {
    await started;
    // After a reload, the server may have other files than before, or one that has since been mended.
    const served = await listed;
    if (params.has("plan") && records()?.getItem(SERVED_KEY) !== JSON.stringify(served)) {
      await openServed(served);
    }
  });
  // A store that cannot be opened is reported when there is something to keep.
  await forgetOldest().catch(() => {});
}

/** Deletes all that the browser keeps, and starts afresh. */
export async function forgetEverything(): Promise<void> {
  await runTask("Forgetting the files", async () => {
    await forgetAll();
    records()?.clear();
    isForgetting = true;
    location.replace(location.pathname);
  });
}
