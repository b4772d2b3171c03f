/** Files and the editor's text, kept in this browser so that a reload or Back finds them again. */
import { computed, signal } from "@preact/signals";
import { clear, createStore, delMany, entries, get, set } from "idb-keyval";
import { notice } from "./notice.js";

const MAX_KEPT_FILES = 64;
const KEPT = "kept:";

const contents = createStore("anyshape-contents", "contents");
/** When each was last used. It has a database of its own, so that marking a use copies no file. */
const uses = createStore("anyshape-uses", "uses");
const pendingWrites = signal(0);
const failedWrites = new Set<string>();

export const isSaving = computed(() => pendingWrites.value > 0);
export const hasUnsavedWork = () => isSaving.value || failedWrites.size > 0;

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
export const newKey = () => KEPT + newId();
export const isKey = (origin: string) => origin.startsWith(KEPT);

export async function keep(key: string, name: string, content: Blob | string): Promise<void> {
  pendingWrites.value++;
  try {
    await Promise.all([set(key, content, contents), set(key, Date.now(), uses)]);
    failedWrites.delete(key);
  } catch (fault) {
    if (!failedWrites.has(key)) {
      const title = `This browser cannot keep ${name}, so a reload would lose it`;
      notice.value = { tone: "error", title, fault: fault as Error };
    }
    failedWrites.add(key);
  } finally {
    pendingWrites.value--;
  }
}

/** Undefined if this browser does not have it. */
export async function recall(key: string): Promise<Blob | undefined> {
  const content = await get<Blob | string>(key, contents);
  if (content === undefined) {
    return undefined;
  }
  await set(key, Date.now(), uses);
  return new Blob([content]);
}

export async function forgetOldest(): Promise<void> {
  const newestFirst = (await entries<string, number>(uses)).sort((a, b) => b[1] - a[1]);
  const keys = newestFirst.slice(MAX_KEPT_FILES).map(([key]) => key);
  await delMany(keys, contents);
  await delMany(keys, uses);
}

export async function forgetAll(): Promise<void> {
  await Promise.all([clear(contents), clear(uses)]);
}
