/** The open files. One takes its place only after the core has accepted it. */
import { batch, signal } from "@preact/signals";
import type { Kind, PlanOptions } from "anyshape";
import { ask, type Fault } from "../core/client.js";
import type { PlanFile, TraceFile } from "../core/service.js";
import { EXAMPLES, syntheticTrace } from "./examples.js";
import { notice, runTask } from "./notice.js";
import { changeView, FIRST_VIEW, view } from "./view.js";

export interface Source {
  name: string;
  data: Blob;
  /** How a link names it: "example", "synthetic", "served", "local", or "data:" and its packed content. */
  origin: string;
}

export interface Files {
  plan: (PlanFile & Source) | null;
  /** What `plan` is compared with. */
  later: (PlanFile & Source) | null;
  trace: (TraceFile & Source) | null;
}

export type Slot = keyof Files;

const MAX_FILE_BYTES = 2 ** 30;
const MAX_EXCERPTED_BYTES = 32 << 20;
const MAX_DRAFT_BYTES = 1 << 20;
const EXCERPT_CHARACTERS = 48;
const KINDS: Record<Slot, Kind[]> = { plan: ["plan", "model"], later: ["plan", "model"], trace: ["trace"] };

export const files = signal<Files>({ plan: null, later: null, trace: null });
/** The editor's text. */
export const draft = signal<string | null>(null);
/** The name of a plan that a link asks for but does not hold. When it is opened, the link's view stays. */
export const awaitedPlan = signal<string | null>(null);

function idsOf({ plan, later, trace }: Files): number[] {
  return [plan?.id, plan?.modelId, later?.id, later?.modelId, trace?.id].filter((id) => id !== undefined);
}

export function changeFiles(changes: Partial<Files>): void {
  const before = idsOf(files.value);
  files.value = { ...files.value, ...changes };
  const kept = idsOf(files.value);
  void ask(
    "close",
    before.filter((id) => !kept.includes(id)),
  );
}

function showPlan(plan: PlanFile & Source): void {
  const { trace } = files.value;
  const { tab, colour } = view.value;
  changeFiles({ plan, trace: trace?.origin === "synthetic" ? null : trace });
  if (plan.name === awaitedPlan.value) {
    awaitedPlan.value = null;
  } else {
    view.value = { ...FIRST_VIEW, colour, tab: tab === "editor" ? "layers" : tab };
  }
}

function showTrace(trace: TraceFile & Source): void {
  const { tab } = view.value;
  changeFiles({ trace });
  changeView({ tab: tab === "groups" ? tab : "buckets" });
}

function showDraft(text: string): void {
  draft.value = text;
  changeView({ tab: "editor" });
}

async function reportBroken({ name, data }: Source, fault: Fault): Promise<void> {
  const text = fault.line && data.size <= MAX_EXCERPTED_BYTES ? await data.text() : "";
  const column = (fault.column ?? 1) - 1;
  const line = text.split(/\r\n?|\n/, fault.line).at(-1) ?? "";
  const characters = Array.from(line.slice(0, 2 * (column + EXCERPT_CHARACTERS)));
  const part = (from: number) => characters.slice(Math.max(from, 0), from + EXCERPT_CHARACTERS).join("");
  const isDraft = data.size <= MAX_DRAFT_BYTES && /^\s*[[{]/.test(text) && !text.includes("anyshape.plan");
  notice.value = {
    tone: "error",
    title: `${name} was not opened`,
    fault,
    excerpt: line ? [part(column - EXCERPT_CHARACTERS).trimStart(), part(column)] : undefined,
    action: isDraft ? { label: "Mend it in the editor", run: () => showDraft(text) } : undefined,
  };
}

async function read(source: Source, kinds?: Kind[]) {
  try {
    if (source.data.size > MAX_FILE_BYTES) {
      throw new RangeError("a file may have at most 1 GiB");
    }
    return await ask("open", source.data, source.name, kinds);
  } catch (fault) {
    await reportBroken(source, fault as Fault);
    return undefined;
  }
}

/** Without a `slot`, content decides where each file goes, and a second plan is compared with the first. */
export async function openFiles(sources: readonly Source[], slot?: Slot): Promise<void> {
  let plans = 0;
  for (const source of sources) {
    const file = await runTask(`Opening ${source.name}`, () => read(source, slot && KINDS[slot]));
    batch(() => {
      if (file?.kind === "plan" && (slot === "later" || plans++ > 0)) {
        changeFiles({ later: { ...source, ...file } });
        changeView({ tab: "compare" });
      } else if (file?.kind === "plan") {
        showPlan({ ...source, ...file });
      } else if (file?.kind === "trace") {
        showTrace({ ...source, ...file });
      } else if (file) {
        showDraft(file.text);
      }
    });
  }
}

export function openLocal(picked: Iterable<File>, slot?: Slot): Promise<void> {
  notice.value = null;
  return openFiles(
    Array.from(picked, (data) => ({ name: data.name, data, origin: "local" })),
    slot,
  );
}

/** From the page's own host. Gives none if that fails. */
export async function fetchSource(name: string, url: string, origin: string): Promise<Source[]> {
  const data = await runTask(`Loading ${name}`, async () => {
    const response = await fetch(url);
    if (!response.ok) {
      throw new Error(`HTTP ${response.status} ${response.statusText}`);
    }
    return response.blob();
  });
  return data ? [{ name, data, origin }] : [];
}

export async function openExample(name: string, slot: Slot = "plan"): Promise<void> {
  const url = EXAMPLES.get(name);
  if (url) {
    await openFiles(await fetchSource(name, url, "example"), slot);
  } else {
    notice.value = { tone: "error", title: `There is no example called ${name}` };
  }
}

/** Leaves the view as it is. */
export async function openSyntheticTrace(): Promise<void> {
  const data = new Blob([syntheticTrace(files.value.plan?.summary.ranges ?? {})]);
  const source = { name: "synthetic trace", data, origin: "synthetic" };
  const file = await read(source, KINDS.trace);
  if (file?.kind === "trace") {
    changeFiles({ trace: { ...source, ...file } });
  }
}

export async function replanModel(plan: PlanFile & Source, modelId: number, options: PlanOptions) {
  notice.value = null;
  const file = await runTask(`Planning ${plan.name}`, () => ask("planModel", modelId, options));
  if (file) {
    batch(() => showPlan({ ...plan, ...file }));
  }
}
