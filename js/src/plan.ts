import type {
  Candidates,
  CheckResult,
  Coverage,
  Diff,
  Explanation,
  Graph,
  GroupState,
  Outline,
  PlanSummary,
  Sizes,
} from "./answers.js";
import { KINDS } from "./core.js";
import { Grouped } from "./grouping.js";
import type { Integer } from "./json.js";
import type { Model } from "./model.js";
import type { Trace } from "./trace.js";

export type SizesGiven = Readonly<Record<string, Integer>>;

export interface DeviceOption {
  /** An index into the summary's devices, "cpu", "cuda", or part of a name. By default, the first. */
  device?: number | string | undefined;
}

export interface VariantOption {
  /** Of the network, as an explanation numbers them. By default, the first. */
  variant?: number | undefined;
}

export interface ExplainOptions extends DeviceOption {
  /** The call before. Axes that it leaves out are as in this one. */
  from?: SizesGiven | undefined;
  /** For a plan for batches: the items, which take axes that they leave out from `sizes`. */
  items?: readonly SizesGiven[] | undefined;
  /** Of the caller's pointers; 256 by default. */
  alignmentBytes?: number | undefined;
}

export interface OutlineOptions extends ExplainOptions {
  /** The one that is given in full. By default, the slowest. */
  layer?: number | undefined;
  /** Only the first so many patches list their changes, and each at most so many. */
  maxChanges?: number | undefined;
}

export interface CheckOptions extends DeviceOption {
  /** Check the plan as a session of this model would use it. */
  model?: Model | undefined;
  trace?: Trace | undefined;
  /** For axes that the trace has no column of. */
  sizes?: SizesGiven | undefined;
  /** For a plan for batches: neighbouring rows with one value in this column are one call. */
  callColumn?: string | undefined;
}

/** A plan file. Answers are those that the runtime would act on. */
export class Plan extends Grouped {
  readonly kind = "plan";

  summary({ variant }: VariantOption = {}): PlanSummary {
    return this.ask({ query: "summary", variant });
  }

  /** Warnings, for every device unless one is named. It throws where a session would refuse the plan. */
  check(options: CheckOptions = {}): CheckResult {
    const { callColumn, device, model, sizes, trace } = options;
    const others = [trace, model].filter((other) => other !== undefined);
    return this.ask({ query: "check", device, sizes, call_column: callColumn }, others);
  }

  /** Every group by id, for one layer or for all together. */
  groupMap(options: DeviceOption & VariantOption & { layer?: number | undefined } = {}): GroupState[] {
    const { device, layer, variant } = options;
    return this.ask({ query: "group_map", device, layer, variant });
  }

  candidates(layer: number, group: number, options: DeviceOption & VariantOption = {}): Candidates {
    return this.ask({ query: "candidates", layer, group, device: options.device, variant: options.variant });
  }

  /**
   * What a new session does for a call. An axis whose range is one value may be left out. In a plan for
   * batches the call is `items`, or else `item_count` items alike; its `total_size` follows from them.
   */
  explain(sizes: SizesGiven, options: ExplainOptions = {}): Explanation {
    const { device, from, items, alignmentBytes } = options;
    return this.ask({ query: "explain", sizes, items, from, device, alignment_bytes: alignmentBytes });
  }

  /** As `explain`, but quicker for a large network: only one layer is given in full. */
  outline(sizes: SizesGiven, options: OutlineOptions = {}): Outline {
    const { device, from, items, layer, alignmentBytes: alignment_bytes, maxChanges: max_changes } = options;
    return this.ask({ query: "outline", sizes, items, from, device, layer, alignment_bytes, max_changes });
  }

  /** These sizes if the network accepts them, or else the nearest that it does. Null if none is found. */
  nearest(sizes: SizesGiven): Sizes | null {
    return this.ask<{ sizes: Sizes | null }>({ query: "nearest", sizes }).sizes;
  }

  /** Which tensors each layer reads and writes. */
  graph({ variant }: VariantOption = {}): Graph {
    return this.ask({ query: "graph", variant });
  }

  /** The dimensions of each of the graph's tensors, in the order of memory. */
  shapes(sizes: SizesGiven, { variant }: VariantOption = {}): number[][] {
    return this.ask({ query: "shapes", sizes, variant });
  }

  /** How the trace's calls fall on the groups. `sizes` is for axes that it has no column of. */
  coverage(
    trace: Trace,
    sizes?: SizesGiven,
    { callColumn }: Pick<CheckOptions, "callColumn"> = {},
  ): Coverage {
    return this.ask({ query: "coverage", sizes, call_column: callColumn }, [trace]);
  }

  /** From this plan to a later one. A time that rises by more than `failOverPercent`, or is lost, fails. */
  diff(later: Plan, options: { failOverPercent?: number | undefined } = {}): Diff {
    return this.ask({ query: "diff", fail_over_percent: options.failOverPercent }, [later]);
  }

  /** A new plan with the timings of all. Throws "conflict" where they disagree. */
  merge(...others: Plan[]): Plan {
    return this.derive(Plan, KINDS.plan, this.name, this.askText({ query: "merge" }, others));
  }

  /** The file, as the runtime would write it. */
  text(): string {
    return this.askText({ query: "text" });
  }
}
