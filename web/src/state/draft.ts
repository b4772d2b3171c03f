/** The editor's text. Typing changes it in place. A text that replaces it is kept apart, so Back has the old one. */
import { signal } from "@preact/signals";
import { keep, newKey } from "./store.js";

export interface Draft {
  key: string;
  text: string;
}

export const DRAFT_NAME = "the editor's text";

export const draft = signal<Draft | null>(null);

function setDraft(key: string, text: string): void {
  draft.value = { key, text };
  void keep(key, DRAFT_NAME, text);
}

export function editDraft(text: string): void {
  setDraft(draft.peek()?.key ?? newKey(), text);
}

export function replaceDraft(text: string): void {
  setDraft(newKey(), text);
}
