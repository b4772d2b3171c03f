/** The open files. One takes its place only after the core has accepted it. */
import { batch, signal } from "@preact/signals";
import type { PlanOptions } from "anyshape";
import { ask } from "../core/client.js";
import type { NodesFile, OpenedFile, PlanFile, TraceFile } from "../core/service.js";
import { replaceDraft } from "./draft.js";
import { notice, runTask } from "./notice.js";
import {
  exampleSource,
  keepSource,
  localSource,
  read,
  type Source,
  snapshot,
  syntheticSource,
} from "./sources.js";
import { changeView, FIRST_VIEW, view } from "./view.js";

export type OpenPlan = PlanFile & Source;
export type OpenTrace = TraceFile & Source;
export type OpenNodes = NodesFile & Source;

export interface Files {
  plan: OpenPlan | null;
  /** What `plan` is compared with. */
  later: OpenPlan | null;
  trace: OpenTrace | null;
  /** A model that cannot run. It stands in front of `plan`. */
  nodes: OpenNodes | null;
}

export type Slot = keyof Files;

export const SLOTS: Slot[] = ["plan", "later", "trace", "nodes"];
export const KINDS = {
  plan: ["plan", "model"],
  later: ["plan", "model"],
  trace: ["trace"],
  nodes: ["model"],
} as const;
/** As PyTorch and Optimum name them. They are not read, as they may pass the limit on a file's size. */
const EXTERNAL_WEIGHTS = /\.onnx[._]data$/i;

export const files = signal<Files>({ plan: null, later: null, trace: null, nodes: null });
/** The names of files that a link asks for but does not hold. When one is opened, the link's view stays. */
export const awaited = signal<Partial<Record<Slot, string>>>({});

function idsOf({ plan, later, trace }: Files): number[] {
  return [plan?.id, plan?.modelId, later?.id, later?.modelId, trace?.id].filter((id) => id !== undefined);
}

/** A synthetic trace is made for one plan's ranges, so it goes when that plan does. */
export function changeFiles(changes: Partial<Files>): void {
  const before = files.value;
  const dropsTrace = "plan" in changes && before.trace?.origin === "synthetic";
  batch(() => {
    files.value = { ...before, ...(dropsTrace && { trace: null }), ...changes };
    awaited.value = Object.fromEntries(Object.entries(awaited.value).filter(([slot]) => !(slot in changes)));
  });
  const kept = idsOf(files.value);
  void ask(
    "close",
    idsOf(before).filter((id) => !kept.includes(id)),
  );
}

/** What was chosen about the plan before is dropped, and what concerns the trace or the editor stays. */
function showPlan(plan: OpenPlan): void {
  changeFiles({ plan, nodes: null });
  const { tab, colour, inputs, values, axis, bounds, count } = view.value;
  const buckets = files.value.trace && { axis, bounds, count };
  view.value = { ...FIRST_VIEW, ...buckets, colour, inputs, values, tab: tab === "editor" ? "layers" : tab };
}

function show(source: Source, file: OpenedFile, isLater: boolean): void {
  if (file.kind === "draft") {
    replaceDraft(file.text);
    changeView({ tab: "editor" });
    return;
  }
  const opened = { ...source, ...file };
  const fits = (slot: Slot) => file.kind === (slot === "later" ? "plan" : slot);
  const awaitedSlot = SLOTS.find((slot) => awaited.value[slot] === source.name && fits(slot));
  keepSource(source);
  if (awaitedSlot) {
    changeFiles({ [awaitedSlot]: opened });
  } else if (opened.kind === "nodes") {
    changeFiles({ nodes: opened });
    changeView({ tab: "graph", layer: null, filter: "", camera: "" });
  } else if (opened.kind === "trace") {
    changeFiles({ trace: opened });
    changeView({ tab: view.value.tab === "groups" ? "groups" : "buckets" });
  } else if (isLater) {
    changeFiles({ later: opened });
    changeView({ tab: "compare" });
  } else {
    showPlan(opened);
  }
}

/** The columns in which a trace may have no bad cell: the plan's axes, or else those of what is open. */
function knownColumns(): string[] {
  const { plan, trace } = files.value;
  const hasOwnPlan = plan && plan.origin !== "example";
  const traced = trace && !hasOwnPlan ? trace.summary.columns.map(({ name }) => name) : [];
  return [...(plan?.summary.axes ?? []), ...traced];
}

/**
 * Without a `slot`, content decides where each file goes, and a second plan is compared with the first.
 * False if one was refused.
 */
export async function openFiles(sources: readonly Source[], slot?: Slot): Promise<boolean> {
  let plans = 0;
  let hasAll = true;
  for (const source of sources) {
    if (EXTERNAL_WEIGHTS.test(source.name)) {
      notice.value ??= {
        tone: "info",
        title: `${source.name} holds a model's weights, which are not needed.`,
      };
      continue;
    }
    const file = await read(source, {
      kinds: slot && KINDS[slot],
      columns: knownColumns(),
      takesNodes: !slot,
    });
    const held = file && (await runTask(`Opening ${source.name}`, () => snapshot(source)));
    if (file && held) {
      batch(() => show(held, file, slot === "later" || (file.kind === "plan" && plans++ > 0)));
    } else {
      hasAll = false;
    }
  }
  return hasAll;
}

export async function openLocal(picked: Iterable<File>, slot?: Slot): Promise<void> {
  notice.value = null;
  await openFiles(Array.from(picked, localSource), slot);
}

export async function openExample(name: string, slot: Slot = "plan"): Promise<void> {
  const source = await exampleSource(name);
  await openFiles(source ? [source] : [], slot);
}

/** Leaves the view as it is. */
export async function openSyntheticTrace(plan: PlanFile): Promise<void> {
  const source = syntheticSource(plan);
  const file = await read(source, { kinds: KINDS.trace });
  if (file?.kind === "trace") {
    changeFiles({ trace: { ...source, ...file } });
  }
}

/** The layers stay the same, and so does the view, but the groups are others. */
export async function replanModel(plan: OpenPlan, modelId: number, options: PlanOptions): Promise<void> {
  notice.value = null;
  const file = await runTask(`Planning ${plan.name}`, () => ask("planModel", modelId, options));
  if (file) {
    batch(() => {
      changeFiles({ plan: { ...plan, ...file, options } });
      changeView({ group: null, form: {} });
    });
  }
}
