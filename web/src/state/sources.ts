/** Where files come from, and what the user is told of one that the core refuses. */
import type { PlanOptions } from "anyshape";
import { ask, type Fault } from "../core/client.js";
import type { OpenedFile, OpenOptions, PlanFile } from "../core/service.js";
import { replaceDraft } from "./draft.js";
import { EXAMPLES, syntheticTrace } from "./examples.js";
import { notice, runTask } from "./notice.js";
import { isKey, keep, newKey } from "./store.js";
import { changeView } from "./view.js";

export interface Source {
  name: string;
  data: Blob;
  /** How the address names it: "example", "synthetic", "served", or its key in the browser's store. */
  origin: string;
  /** When a file of the user's was last changed, in milliseconds since 1970. */
  modified?: number | undefined;
  /** What the user chose for a model. */
  options?: PlanOptions | undefined;
}

export const PASTED_NAME = "pasted text";

const MAX_FILE_BYTES = 2 ** 30;
const MAX_EXCERPTED_BYTES = 32 << 20;
const MAX_DRAFT_BYTES = 1 << 20;
const EXCERPT_CHARACTERS = 48;
/** A control character that text does not have, or what stands for bytes that are no UTF-8. */
const NOT_TEXT = /[^\P{Cc}\t]|\uFFFD/u;

export function localSource(data: File): Source {
  return { name: data.name, data, origin: newKey(), modified: data.lastModified };
}

export function syntheticSource({ summary }: PlanFile): Source {
  return { name: "synthetic trace", data: new Blob([syntheticTrace(summary)]), origin: "synthetic" };
}

/** A picked file is only a reference, which breaks when the file on disk changes. So its bytes are copied. */
export async function snapshot(source: Source): Promise<Source> {
  const { data } = source;
  return data instanceof File ? { ...source, data: await new Response(data.stream()).blob() } : source;
}

export function keepSource({ origin, name, data }: Source): void {
  if (isKey(origin)) {
    void keep(origin, name, data);
  }
}

/** From the page's own host. */
function fetchSource(name: string, url: string, origin: string): Promise<Source | undefined> {
  return runTask(`Loading ${name}`, async () => {
    const response = await fetch(url);
    if (!response.ok) {
      throw new Error(`HTTP ${response.status} ${response.statusText}`);
    }
    return { name, data: await response.blob(), origin };
  });
}

export async function exampleSource(name: string): Promise<Source | undefined> {
  const url = EXAMPLES.get(name);
  return url === undefined ? undefined : fetchSource(name, url, "example");
}

/** `anyshape-plan view` lists its files there. On a static host the list is empty. */
export async function servedNames(): Promise<string[]> {
  const list = await fetchSource("the list of files", "files.json", "served");
  return list ? JSON.parse(await list.data.text()) : [];
}

export async function servedSource(name: string, names: readonly string[]): Promise<Source | undefined> {
  return names.includes(name) ? fetchSource(name, `files/${names.indexOf(name)}`, "served") : undefined;
}

function excerptOf(text: string, fault: Fault): [string, string] | undefined {
  const column = (fault.column ?? 1) - 1;
  const line = text.split(/\r\n?|\n/, fault.line).at(-1) ?? "";
  const characters = Array.from(line.slice(0, 2 * (column + EXCERPT_CHARACTERS)));
  const part = (from: number) => characters.slice(Math.max(from, 0), from + EXCERPT_CHARACTERS).join("");
  const before = characters.slice(Math.max(column - EXCERPT_CHARACTERS, 0), column).join("");
  return line && !NOT_TEXT.test(characters.join("")) ? [before.trimStart(), part(column)] : undefined;
}

async function reportBroken({ name, data }: Source, fault: Fault): Promise<void> {
  const text = fault.line && data.size <= MAX_EXCERPTED_BYTES ? await data.text() : "";
  const isDraft = data.size <= MAX_DRAFT_BYTES && /^\s*[[{]/.test(text) && !text.includes("anyshape.plan");
  const mend = () => {
    replaceDraft(text);
    changeView({ tab: "editor" });
  };
  notice.value = {
    tone: "error",
    title: `${name} was not opened`,
    fault,
    excerpt: excerptOf(text, fault),
    action:
      isDraft && fault.code !== "invalid_trace" ? { label: "Mend it in the editor", run: mend } : undefined,
  };
}

/** Undefined if it is refused. */
export function read(source: Source, options: OpenOptions): Promise<OpenedFile | undefined> {
  return runTask(`Opening ${source.name}`, async () => {
    try {
      if (source.data.size > MAX_FILE_BYTES) {
        throw new RangeError("a file may have at most 1 GiB");
      }
      return await ask("open", source.data, source.name, { ...options, plan: source.options });
    } catch (fault) {
      await reportBroken(source, fault as Fault);
      return undefined;
    }
  });
}
