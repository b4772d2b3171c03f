/** What the core answers. The command prints the same with `--json`. Times are in microseconds. */
import type { Integer, JsonValue } from "./json.js";

export type Precision = "f32" | "tf32" | "f16" | "bf16";
/** A value for each of some axes, by name. */
export type Sizes = Record<string, number>;

export interface Range {
  min: number;
  max: number;
}

export interface Port {
  name: string;
  dtype: "f32" | "f16" | "bf16" | "bool" | "i8" | "u8" | "i32" | "u32" | "i64";
  /** A length, the name of an axis, or null where it follows from the axes in some other way. */
  dims: (Integer | string | null)[];
}

/** How much of a stream's input a result depends on, in columns of that input. */
export interface StreamContext {
  /** Absent if there is no bound, as after a recurrence. */
  look_back?: number | undefined;
  look_ahead: number;
}

export interface Stream {
  /** Its size in a call is the chunk's length. */
  axis: string;
  /** From `warm_up` on, positions that are `period` apart have the same sizes. */
  warm_up: number;
  period: number;
  /** `ratio` is so many columns of the output for so many of the input. */
  outputs: (StreamContext & { name: string; dimension: number; ratio: [number, number] })[];
}

/** It has a `look_ahead` if it is streamed. A splice or a copy has the figures of the layer that it serves. */
export interface LayerSummary extends Omit<StreamContext, "look_ahead"> {
  look_ahead?: number | undefined;
  name: string;
  op: string;
  /** The model's operators that became this layer, such as "Conv+Relu". */
  fused: string;
  precision: Precision;
  /** The first layer that poses the same problem, whose timings this one shares. */
  twin: number;
  attributes: Record<string, Integer>;
}

export interface NetworkSummary {
  name: string;
  precision: Precision;
  axes: string[];
  inputs: Port[];
  outputs: Port[];
  layers: LayerSummary[];
}

export interface FormulaPort {
  name: string;
  dtype: Port["dtype"];
  /** A fixed length, or a formula of the axes in which `/` rounds down. */
  dims: (Integer | string)[];
}

/** Layers that run as one graph, in a network whose sizes depend on data. */
export interface Stage {
  first_layer: number;
  layer_count: number;
  /** The axes that the host reads once it has run, and the node that first needs them. None in the last. */
  reads: string[];
  read_at: string | null;
}

/** The model as it runs at the sizes that satisfy `rules`. */
export interface ModelVariant {
  outputs: FormulaPort[];
  /** `node` and `reason` are null where `text` sums up the rules of one axis. */
  rules: { text: string; node: string | null; reason: string | null }[];
  layers: Pick<LayerSummary, "name" | "op" | "fused">[];
  /** If sizes depend on data. After each stage but the last, the host reads some axes. */
  stages?: Stage[];
}

export interface ModelInfo extends ModelVariant {
  name: string;
  precision: Precision;
  /** An axis with an `input` is an element of that input, and no length. */
  axes: { name: string; input?: string; element?: number; from_data?: true }[];
  inputs: FormulaPort[];
  other_variants: ModelVariant[];
  /** What the model lacks in branches whose sizes its rules refuse. A model that cannot run at all throws. */
  unsupported: { op: string; node: string; reason: string }[];
}

/** A model as its file has it. Values go by name, and one that is left out is "". */
export interface ModelNodes {
  inputs: string[];
  constants: string[];
  outputs: string[];
  /** In the file's order. `reads` and `inner_nodes` cover the graphs that a node holds, such as an If's. */
  nodes: { name: string; op: string; reads: string[]; writes: string[]; inner_nodes: string[] }[];
  /** A node within a function is named "caller/node". `op` is null where a pass refused the model. */
  unsupported: { op: string | null; node: string; reason: string }[];
}

/** Layers name tensors by index. Several layers may each write a part of one. */
export interface Graph {
  tensors: { name: string; kind: Operand["kind"]; dtype: Port["dtype"] }[];
  layers: { reads: number[]; writes: number[] }[];
}

export interface Feature {
  name: string;
  /** Its value is the product of these axes. */
  axes: string[];
  /** Inclusive upper bounds. One more, open bucket lies past the last. */
  bounds: Integer[];
}

export interface Device {
  name: string;
  driver: string;
  compiler: string;
  cudnn: string;
  /** Hashes of their source: "family=hash family=hash". */
  kernels: string;
  target: {
    kind: "cpu" | "cuda";
    arch: number;
    shared_bytes: number;
    units: number;
    cache_bytes: number;
    bytes_per_us: number;
    flops_per_us: Record<Precision, number>;
  };
  candidate_count: number;
}

export interface PlanSummary extends NetworkSummary {
  /** It is for ragged batches, and has the axes `item_count` and `total_size` besides those of an item. */
  ragged: boolean;
  /** In a plan for streams, which has the axes `stream_position`, `stream_offset` and `stream_ends` too. */
  stream?: Stream;
  ranges: Record<string, Range>;
  features: Feature[];
  group_count: number;
  /** Of the network. The outputs and layers are those of one of them, by default the first. */
  variant_count: number;
  devices: Device[];
}

export interface TimedCandidate {
  variant_id: number;
  policy_id: number;
  /** "cudnn" for an engine of cuDNN. */
  family: string;
  /** The variant and the policy, for people. */
  label: string;
  us: number;
}

export interface GroupPlace {
  group_id: number;
  label: string;
  bucket_indices: number[];
  /** Some feature's bucket is its open one. */
  open: boolean;
  /** The sizes at which it is timed, the largest first. None if it is unreachable. */
  samples: Sizes[];
}

/** Times are sums over the layers asked about, and null unless every one of them has such a time. */
export interface GroupState extends GroupPlace {
  state: "tuned" | "partial" | "untuned" | "unreachable";
  tuned_layers: number;
  us: number | null;
  /** Of the best kernels of anyshape's own, and of the best engines of cuDNN. */
  own_us: number | null;
  cudnn_us: number | null;
  /** Measured for the whole network: one layer after another, and with branches side by side. */
  serial_us: number | null;
  parallel_us: number | null;
  /** The winner of the slowest of those layers, and that layer. */
  winner: TimedCandidate | null;
  winner_layer: number | null;
}

export interface Candidate extends Omit<TimedCandidate, "us"> {
  /** The mean of `sample_us`; null if it failed. */
  us: number | null;
  spread_us: number;
  sample_us: number[];
  failure: string | null;
  wins: boolean;
  /** It lost by no more than the noise. */
  within_noise: boolean;
  /** This version of the kernels can run it. */
  offered: boolean;
}

export interface Candidates extends GroupPlace {
  layer: number;
  /** Means over the group's samples, as the times are. */
  flops: number;
  bytes: number;
  /** The least time at the device's nominal rates. */
  floor_us: number | null;
  candidates: Candidate[];
}

export interface Launch {
  /** Its place in the graph. In a network of several layers, node 0 writes the table of sizes. */
  node: number;
  kernel: string;
  grid: number;
  /** In a block; 0 on the CPU. */
  threads: number;
  shared_bytes: number;
  tiles: number;
  /** The most tiles that one block takes; in a batch, if the blocks were shared out evenly. */
  block: number;
}

export interface Operand {
  key: string;
  tensor: string;
  kind: "input" | "output" | "constant" | "internal";
  written: boolean;
  /** In the order of memory. */
  dims: number[];
}

export interface ExplainedLayer {
  name: string;
  op: string;
  fused: string;
  /** The kernel of anyshape's own that runs, or that stands in if cuDNN refuses the call. */
  family: string;
  label: string;
  /** `us` was measured at the group's samples. Otherwise it is the cost model's estimate at this size. */
  measured: boolean;
  us: number;
  /** Of the network's time, from 0 to 1. */
  share: number;
  /** Of a splice: its part of a stream's memory, before alignment. */
  state_bytes?: number | undefined;
  flops: number;
  bytes: number;
  winner: TimedCandidate | null;
  runner_up: TimedCandidate | null;
  launches: Launch[];
  /** The resolved update plan. A pointer shows as the name of its tensor. */
  updates: Record<string, Integer | string>;
  operands: Operand[];
}

export interface Patch {
  node: number;
  /** Null for the node that writes the table of sizes. */
  layer: number | null;
  changes: { key: string; from: Integer | string; to: Integer | string }[];
  /** How many more there are, if `maxChanges` left some out. */
  unlisted_changes?: number;
}

export interface Transition {
  sizes: Sizes;
  group_id: number;
  /** "switch": to another graph that exists. "rebuild": the session loads, instantiates or allocates. */
  action: "patch" | "switch" | "rebuild" | "none";
  reason: string;
  /** For "patch": exactly the nodes that are set, if the pointers stay the same. */
  patches: Patch[];
}

/** What runs a call, or one of its stages. */
export interface Route {
  /** Null, or why the cost model chose. */
  unplanned: string | null;
  /** The pointers are not aligned as the winners need. */
  falls_back: boolean;
  runs: "graph" | "launches" | "cudnn" | "nothing";
  graph: number | null;
  node_count: number;
}

export interface ExplainedStage extends Stage, Route {
  /** Null if the plan has no group for it. */
  group_id: number | null;
}

/** All the items that were asked about, as they are and padded to the largest in each axis. */
export interface BatchWork {
  item_count: number;
  total_size: number;
  flops: number;
  padded_total_size: number;
  /** Null if the network refuses the padded size. */
  padded_flops: number | null;
}

/** Where there are `stages`, the group, the route and `from` are those of the last. */
export interface Explanation extends Route {
  /** Null for a plan without timings, which is explained for an H100 by the cost model. */
  device: string | null;
  sizes: Sizes;
  /** The variant of the network that takes the call, from 0. The layers are its own. */
  variant: number;
  group_id: number;
  group_label: string;
  in_ranges: boolean;
  stages?: ExplainedStage[];
  /**
   * In a plan for batches. The rest is then about the batch's first launch, which has all its items unless
   * they take several variants or pass 32-bit indices. `sizes` are that launch's count and total, and the axes
   * of its typical item, whose shapes the layers show.
   */
  batch?: BatchWork;
  arena_bytes: Integer;
  /** In a plan for streams: the memory of one. */
  state_bytes?: number;
  us: number;
  layers: ExplainedLayer[];
  from: Transition | null;
}

export interface LayerOutline
  extends Pick<ExplainedLayer, "family" | "label" | "measured" | "us" | "share" | "state_bytes"> {
  /** Of its launches. */
  grids: number[];
  /** In the order of memory. */
  output: number[];
}

/** An explanation with every layer in brief. Unless the network has no layers, one is also given in full. */
export interface Outline extends Omit<Explanation, "layers"> {
  layers: LayerOutline[];
  focus_layer?: number;
  focus?: ExplainedLayer;
}

export interface Warning {
  code:
    | "unreachable_groups"
    | "untuned_groups"
    | "winners_within_noise"
    | "stale_winners"
    | "changed_kernels"
    | "recompiled_model"
    | "calls_outside_ranges"
    | "calls_in_open_bucket"
    | "calls_far_from_representative"
    | "unknown_static_values"
    | "unknown_axis"
    | "unknown_key"
    | "repeated_key";
  path: string;
  message: string;
  /** Of a key's value, from 1. */
  line?: number;
  column?: number;
  count: number;
  group_ids: number[];
}

export interface CheckResult {
  kind: "plan" | "grouping" | "update_plan";
  description: string;
  warnings: Warning[];
}

export interface Coverage {
  calls: number;
  outside_calls: number;
  open_calls: number;
  /** Under half of their representative, in some feature. */
  far_calls: number;
  /** By group id. */
  group_calls: number[];
  /** Those of them that are outside the ranges, where the group's tuning does not apply. */
  group_outside_calls: number[];
  /** The axes whose range some call leaves. One call may leave several. */
  outside_axes: { axis: string; below_calls: number; above_calls: number }[];
}

export interface Change {
  device: string;
  /** Of the network, from 0. */
  variant: number;
  /** Both null for the time of the whole network. Indices are those of the earlier plan. */
  layer: number | null;
  name: string | null;
  group_id: number;
  group_label: string;
  /** The winners' labels. */
  before: string | null;
  after: string | null;
  before_us: number | null;
  after_us: number | null;
  /** Above 0 if slower; null if a time was lost or gained. */
  percent: number | null;
  winner_changed: boolean;
  fails: boolean;
}

export interface Diff {
  notes: string[];
  compared: number;
  changed_winners: number;
  lost: number;
  gained: number;
  /** Of the sum of all the layers' times that were compared. */
  total_percent: number | null;
  regressions: number;
  failed: boolean;
  /** The worst first. */
  changes: Change[];
}

export interface GroupingPayload {
  enabled: boolean;
  template: string;
  primary_group_axis: string | null;
  static_split_axes: string[];
  secondary_runtime_symbolic_axes: string[];
  group_features: { name: string; source: string; axis_names: string[]; buckets: Integer[] }[];
  runtime_block_arg_names: string[];
}

export interface Groups {
  group_id_count: number;
  reachable_group_ids: number[];
  unreachable_group_ids: number[];
  /** The representatives. An unreachable group has empty lists. */
  benchmark_feature_inputs_by_group: Integer[][];
  benchmark_axis_values_by_group: [string, Integer][][];
  grouping: { meta: GroupingPayload; axis_names: string[]; axis_static_values: [string, Integer][] };
}

export interface GroupOfValues {
  group_id: number;
  bucket_indices: number[];
  /** The primary feature's bucket is its open one. */
  open: boolean;
}

/** For each record, its keys and their values. */
export type ResolvedUpdates = Record<string, JsonValue>[];

/** A column that holds something else than sizes, with the first such cell. */
export interface SkippedColumn {
  name: string;
  line: number;
  message: string;
  /** Above that cell or in the first 64 rows. If so, it may well be a column of sizes with a mistake. */
  has_sizes: boolean;
}

export interface TraceSummary {
  calls: number;
  /** Those that hold only sizes, named in lower case. */
  columns: { name: string; min: Integer; max: Integer }[];
  skipped_columns: SkippedColumn[];
}

export interface Histogram {
  total_calls: number;
  distinct: number;
  min: Integer;
  max: Integer;
  /** Bin i holds the sizes above values[i] - bin_width, up to values[i]. Empty bins are left out. */
  bin_width: Integer;
  values: Integer[];
  calls: number[];
}

/** A call's distance is that from its size to its bucket's representative. */
export interface Score {
  bounds: Integer[];
  /** The last is the open bucket. */
  bucket_calls: number[];
  mean_distance: number;
  /** Of distance / representative. */
  mean_relative: number;
  max_distance: Integer;
}

export interface AxisAdvice extends Score {
  axis: string;
  distinct: number;
  min: Integer;
  max: Integer;
  /** With no more buckets than were asked for. */
  powers_of_two: Score;
}

export interface Advice {
  calls: number;
  axes: AxisAdvice[];
  /** Those of the first axis. */
  bounds: Integer[];
  /** Only where no axis was asked for. */
  skipped_columns: SkippedColumn[];
}
