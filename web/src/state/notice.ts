/** What the page has to tell: one message at a time, and the work that is under way. */
import { computed, signal } from "@preact/signals";
import type { Fault } from "../core/client.js";

export interface Notice {
  tone: "error" | "info";
  title: string;
  fault?: Fault;
  /** The text around a fault: before its place, and from there on. */
  excerpt?: [string, string] | undefined;
  /** To be copied by hand. */
  text?: string;
  action?: { label: string; run(): void } | undefined;
}

export const notice = signal<Notice | null>(null);
const tasks = signal<{ name: string }[]>([]);
/** The newest that is under way. */
export const task = computed(() => tasks.value.at(-1)?.name ?? null);

/** Names the work while it lasts. If it fails, the user is told and the result is undefined. */
export async function runTask<Result>(
  name: string,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const entry = { name };
  tasks.value = [...tasks.value, entry];
  try {
    return await work();
  } catch (fault) {
    notice.value = { tone: "error", title: `${name} failed`, fault: fault as Fault };
    return undefined;
  } finally {
    tasks.value = tasks.value.filter((other) => other !== entry);
  }
}

/** Browsers give the clipboard only to pages on HTTPS or loopback. Elsewhere the text is shown. */
export async function copyText(text: string, title: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    notice.value = { tone: "info", title };
  } catch {
    notice.value = { tone: "info", title: "The clipboard is not available. Copy this:", text };
  }
}
