/** What the page may ask of the core. It runs in the worker, and knows open files by number. */
import {
  type Anyshape,
  AnyshapeError,
  type Candidates,
  type Groups,
  type JsonValue,
  type Kind,
  type ModelNodes,
  type Opened,
  type Outline,
  type Plan,
  type PlanOptions,
  type PlanSummary,
  type ResolvedUpdates,
  type ScoreOptions,
  type Sizes,
  type Trace,
  type TraceSummary,
  type Warning,
} from "anyshape";
import { isSameName } from "../format.js";
import { inMidStream } from "../state/streams.js";

export interface PlanFile {
  kind: "plan";
  id: number;
  name: string;
  summary: PlanSummary;
  /** Two sizes to start from, and the slowest layer there. They are accepted unless no group has a sample. */
  start: { sizes: Sizes; from: Sizes; layer: number | undefined };
  /** The variant of the network that `summary` describes. */
  variant: number;
  /** The summaries of all variants. */
  variants: PlanSummary[];
  /** The ONNX model that it was made from. */
  modelId?: number;
}

export interface TraceFile {
  kind: "trace";
  id: number;
  name: string;
  summary: TraceSummary;
}

/** A model that cannot run. The worker keeps nothing of it. */
export interface NodesFile {
  kind: "nodes";
  name: string;
  model: ModelNodes;
}

export type OpenedFile = PlanFile | TraceFile | NodesFile | { kind: "draft"; name: string; text: string };

export interface OpenOptions {
  kinds?: readonly Kind[] | undefined;
  /** For a model. By default its first ranges, in f32. */
  plan?: PlanOptions | undefined;
  /** A trace with a bad cell in one of these columns is refused. */
  columns?: readonly string[];
  /** A model that cannot run opens as its nodes. */
  takesNodes?: boolean;
}

export interface CallQuestion {
  device: number;
  sizes: Sizes;
  from: Sizes;
  /** Of a ragged batch, in place of so many alike. */
  items?: Sizes[] | undefined;
  /** Whose candidates are wanted. By default the slowest layer's, in the call's group. */
  layer: number | undefined;
  group: number | undefined;
  needsShapes: boolean;
  /** To list of the patches. A large network has thousands. */
  maxChanges: number | undefined;
}

/** All that a change of size alters, in one answer so that it takes one repaint. */
export interface Call {
  explanation: Outline;
  work: Candidates | undefined;
  /** Of the graph's tensors, if they were asked for. */
  shapes: number[][] | undefined;
  /** Why the network refuses the size that was asked for, if the nearest one is explained instead. */
  refusal: string | null;
}

export type Review = { description: string; warnings: Warning[] } & (
  | { kind: "grouping"; groups: Groups }
  | { kind: "update_plan"; records: ResolvedUpdates }
);

/** Among the reachable groups: past the middle, which in a grid would be at an edge. */
const START_PLACE = 0.65;

/** The result, or the core's reason for refusing. */
function attempt<Result>(work: () => Result): Result | AnyshapeError {
  try {
    return work();
  } catch (error) {
    if (error instanceof AnyshapeError) {
      return error;
    }
    throw error;
  }
}

function startOf(plan: Plan, summary: PlanSummary): PlanFile["start"] {
  const reachable = plan.groupMap().filter((group) => group.samples.length > 0);
  const largest = Object.fromEntries(Object.entries(summary.ranges).map(([axis, { max }]) => [axis, max]));
  const group = reachable[Math.floor(START_PLACE * reachable.length)];
  const [from = largest, sizes = from] = group?.samples ?? [];
  return {
    sizes: inMidStream(summary, sizes),
    from: inMidStream(summary, from),
    layer: group?.winner_layer ?? undefined,
  };
}

/** Where the network refuses a size, as it may all but multiples of 32, the nearest stands in. */
function outlineNearest(
  plan: Plan,
  { device, sizes, from, layer: wanted, maxChanges }: CallQuestion,
): Pick<Call, "explanation" | "refusal"> {
  const exact = attempt(() => plan.outline(sizes, { device, from, layer: wanted, maxChanges }));
  if (!(exact instanceof AnyshapeError)) {
    return { explanation: exact, refusal: null };
  }
  const alone = attempt(() => plan.outline(sizes, { device }));
  const nearest = alone instanceof Error ? plan.nearest(sizes) : sizes;
  if (!nearest) {
    throw alone;
  }
  // The layer was chosen in a variant that may have more.
  const { layers } = alone instanceof Error ? plan.outline(nearest, { device }) : alone;
  const layer = wanted !== undefined && wanted < layers.length ? wanted : undefined;
  const stepped = attempt(() =>
    plan.outline(nearest, { device, from: plan.nearest(from) ?? undefined, layer, maxChanges }),
  );
  return {
    explanation: stepped instanceof Error ? plan.outline(nearest, { device, layer }) : stepped,
    refusal: alone instanceof Error ? alone.message : null,
  };
}

/** A list is explained as it is, or refused. Its variant may have fewer layers than the one last on show. */
function outlineItems(
  plan: Plan,
  { device, items, layer }: CallQuestion,
): Pick<Call, "explanation" | "refusal"> {
  const chosen = attempt(() => plan.outline({}, { device, items, layer }));
  return {
    explanation: chosen instanceof Error ? plan.outline({}, { device, items }) : chosen,
    refusal: null,
  };
}

function summariseTrace(trace: Trace, columns: readonly string[]): TraceSummary {
  const summary = trace.summary();
  const spoilt = summary.skipped_columns.find(({ name }) =>
    columns.some((column) => isSameName(column, name)),
  );
  if (spoilt) {
    throw new AnyshapeError({ code: "invalid_trace", path: "", message: spoilt.message, line: spoilt.line });
  }
  return summary;
}

const plansForBatches = new WeakSet<Plan>();

/** In a trace of a batch's items, a column of this name says which call each belongs to. */
function callColumnOf(plan: Plan, trace: Trace): string | undefined {
  const isCall = (name: string) => isSameName(name, "call");
  return plansForBatches.has(plan)
    ? trace.summary().columns.find(({ name }) => isCall(name))?.name
    : undefined;
}

export class Service {
  readonly #anyshape: Anyshape;
  readonly #files = new Map<number, Opened>();
  #nextId = 1;

  constructor(anyshape: Anyshape) {
    this.#anyshape = anyshape;
  }

  async open(data: Blob, name: string, options: OpenOptions): Promise<OpenedFile> {
    const bytes = await data.arrayBuffer();
    const file = attempt(() => this.#anyshape.open(bytes, name, options.kinds));
    if (file instanceof AnyshapeError) {
      return this.#openNodes(bytes, name, options, file);
    }
    if (file.kind === "plan") {
      return this.#keepPlan(file);
    }
    if (file.kind === "trace") {
      return {
        kind: "trace",
        name,
        summary: summariseTrace(file, options.columns ?? []),
        id: this.#keep(file),
      };
    }
    if (file.kind === "model") {
      const plan = file.plan(options.plan ?? { ranges: file.ranges() });
      return { ...this.#keepPlan(plan), modelId: this.#keep(file) };
    }
    return { kind: "draft", name, text: await data.text() };
  }

  close(ids: number[]): void {
    for (const id of ids) {
      this.#files.delete(id);
    }
  }

  planModel(modelId: number, options: PlanOptions): PlanFile {
    return { ...this.#keepPlan(this.#get(modelId, "model").plan(options)), modelId };
  }

  call(id: number, question: CallQuestion): Call {
    const plan = this.#get(id, "plan");
    const { explanation, refusal } = question.items
      ? outlineItems(plan, question)
      : outlineNearest(plan, question);
    const { device, group = explanation.group_id } = question;
    const { focus_layer: layer, variant } = explanation;
    return {
      explanation,
      refusal,
      shapes: question.needsShapes ? plan.shapes(explanation.sizes, { variant }) : undefined,
      work: layer === undefined ? undefined : plan.candidates(layer, group, { device, variant }),
    };
  }

  graph(id: number, variant: number) {
    return this.#get(id, "plan").graph({ variant });
  }

  groupMap(id: number, device: number, variant: number, layer?: number) {
    return this.#get(id, "plan").groupMap({ device, variant, layer });
  }

  warnings(id: number, device: number, traceId?: number, sizes?: Sizes): Warning[] {
    const plan = this.#get(id, "plan");
    const trace = traceId === undefined ? undefined : this.#get(traceId, "trace");
    const result = attempt(() =>
      plan.check({ device, trace, sizes, callColumn: trace && callColumnOf(plan, trace) }),
    );
    // A trace of other axes says nothing about the plan. The bucket map tells why.
    return (result instanceof Error ? plan.check({ device }) : result).warnings;
  }

  coverage(id: number, traceId: number, sizes: Sizes) {
    const [plan, trace] = [this.#get(id, "plan"), this.#get(traceId, "trace")];
    return plan.coverage(trace, sizes, { callColumn: callColumnOf(plan, trace) });
  }

  draw(traceId: number, count: number, seed: number) {
    return this.#get(traceId, "trace").draw(count, seed);
  }

  diff(id: number, laterId: number) {
    return this.#get(id, "plan").diff(this.#get(laterId, "plan"));
  }

  planText(id: number): string {
    return this.#get(id, "plan").text();
  }

  payloadOf(id: number) {
    return this.#get(id, "plan").groups().grouping;
  }

  histogram(id: number, axis: string, maxBins: number, sizes: Sizes) {
    return this.#get(id, "trace").histogram(axis, maxBins, { sizes });
  }

  score(id: number, axis: string, bounds: (number | bigint)[], options: ScoreOptions) {
    return this.#get(id, "trace").score(axis, bounds, options);
  }

  advise(id: number, axis: string, buckets: number | undefined, sizes: Sizes) {
    return this.#get(id, "trace").advise({ axes: [axis], buckets, sizes });
  }

  /** Validates and resolves the editor's text. `inputs`, if any, stand in for an update plan's own. */
  review(text: string, inputs: string): Review {
    const file = this.#anyshape.open(text, "", ["grouping", "update_plan"]);
    const { description, warnings } = file.check();
    return file.kind === "grouping"
      ? { kind: file.kind, description, warnings, groups: file.groups() }
      : { kind: file.kind, description, warnings, records: file.resolve(this.#list(inputs)) };
  }

  /** The group, in the editor's payload, of a value for each feature. */
  groupOf(text: string, values: string) {
    return this.#anyshape.open(text, "", ["grouping"]).groupOf(this.#list(values) as number[]);
  }

  #openNodes(bytes: ArrayBuffer, name: string, options: OpenOptions, refusal: AnyshapeError): NodesFile {
    const mayShow = options.takesNodes && refusal.code === "unsupported";
    const model = mayShow ? attempt(() => this.#anyshape.readNodes(bytes, name)) : refusal;
    if (model instanceof AnyshapeError) {
      throw refusal;
    }
    return { kind: "nodes", name, model };
  }

  /** From JSON values between commas. Its faults have no place in the editor's text. */
  #list(text: string): JsonValue[] | undefined {
    const items = attempt(() => this.#anyshape.parseJson(`[${text}]`) as JsonValue[]);
    if (items instanceof AnyshapeError) {
      const message = `"${text}" is no list of values: ${items.message}`;
      throw new AnyshapeError({ code: "invalid_argument", path: "", message });
    }
    return items.length > 0 ? items : undefined;
  }

  #keep(file: Opened): number {
    this.#files.set(this.#nextId, file);
    return this.#nextId++;
  }

  #keepPlan(plan: Plan): PlanFile {
    const summary = plan.summary();
    if (summary.ragged) {
      plansForBatches.add(plan);
    }
    const variants = Array.from({ length: summary.variant_count }, (_, variant) =>
      variant > 0 ? plan.summary({ variant }) : summary,
    );
    return {
      kind: "plan",
      name: plan.name,
      summary,
      variant: 0,
      variants,
      start: startOf(plan, summary),
      id: this.#keep(plan),
    };
  }

  #get<K extends Kind>(id: number, kind: K): Opened<K> {
    const file = this.#files.get(id);
    if (file?.kind !== kind) {
      throw new Error(`the ${kind} has been closed`);
    }
    return file as Opened<K>;
  }
}
