import type { ExplainedLayer, ExplainedStage, Explanation, Launch, Route, Transition } from "../index.js";
import { type Arguments, parseSizes } from "./arguments.js";
import { type Command, DEVICE_OPTION } from "./command.js";
import { openFile } from "./files.js";
import { assignments, byteSize, counted, signedPercent, time } from "./format.js";

function describeLaunch(launch: Launch): string {
  const threads = launch.threads > 0 ? `, ${launch.threads} threads` : "";
  const shared = launch.shared_bytes > 0 ? `, ${byteSize(launch.shared_bytes)} shared` : "";
  const work = `block ${launch.block} of ${counted(launch.tiles, "tile")}`;
  return `  node ${String(launch.node).padEnd(5)} ${launch.kernel}: grid ${launch.grid}, ${work}${threads}${shared}`;
}

function describeLayer(layer: ExplainedLayer): string[] {
  const { winner, runner_up: second } = layer;
  const shapes = (written: boolean) =>
    layer.operands
      .filter((operand) => operand.written === written)
      .map((operand) => operand.dims.join("x") || "1")
      .join(", ");
  const lines = ["", `${layer.name} (${layer.fused || layer.op}): ${shapes(false)} -> ${shapes(true)}`];
  if (winner) {
    lines.push(`  winner     ${winner.label}, ${time(winner.us)}`);
  }
  if (winner && second) {
    const behind = winner.us > 0 ? ` (${signedPercent((second.us / winner.us - 1) * 100)})` : "";
    lines.push(`  runner-up  ${second.label}, ${time(second.us)}${behind}`);
  }
  if (winner?.family === "cudnn" && layer.measured) {
    lines.push(`  stand-in   ${layer.label}`);
  } else if (winner?.label !== layer.label) {
    lines.push(`  runs       ${layer.label}, ${time(layer.us)}${layer.measured ? "" : " by the cost model"}`);
  }
  lines.push(...layer.launches.map(describeLaunch));
  lines.push(`  updates    ${assignments(Object.entries(layer.updates)) || "none"}`);
  return lines;
}

function describeTransition(from: Transition, layers: ExplainedLayer[]): string[] {
  const action = from.action === "patch" ? `patch ${counted(from.patches.length, "node")}` : from.action;
  return [
    "",
    `from ${assignments(Object.entries(from.sizes))} (group ${from.group_id}): ${action}; ${from.reason}`,
    ...from.patches.flatMap((patch) => [
      `  node ${patch.node} (${patch.layer === null ? "the table of sizes" : layers[patch.layer]?.name})`,
      ...patch.changes.map((change) => `    ${change.key}: ${change.from} -> ${change.to}`),
    ]),
  ];
}

function describeRoute({ runs, node_count }: Route): string {
  return {
    graph: `replays a graph of ${counted(node_count, "node")}`,
    launches: `launches ${counted(node_count, "kernel")}`,
    cudnn: "runs on cuDNN",
    nothing: "has no results, so nothing runs",
  }[runs];
}

function describeStage(stage: ExplainedStage, index: number, layers: ExplainedLayer[]): string[] {
  const group = stage.group_id === null ? "" : ` in group ${stage.group_id}`;
  const unplanned = stage.unplanned ? `; the cost model chooses, as ${stage.unplanned}` : "";
  return [
    "",
    `stage ${index}${group} ${describeRoute(stage)}${unplanned}`,
    ...layers.slice(stage.first_layer, stage.first_layer + stage.layer_count).flatMap(describeLayer),
    ...(stage.reads.length > 0 ? ["", `the host waits, and reads ${stage.reads.join(", ")}`] : []),
  ];
}

function describeBatch({ batch, sizes }: Explanation): string[] {
  if (!batch) {
    return [];
  }
  const [work, padded, noun] =
    batch.flops > 0 && batch.padded_flops !== null
      ? [batch.flops, batch.padded_flops, "arithmetic"]
      : [batch.total_size, batch.padded_total_size, "total size"];
  const padding =
    padded > work && work > 0 ? `; padding would take ${(padded / work).toFixed(2)} times the ${noun}` : "";
  return [
    `a batch of ${counted(batch.item_count, "item")}, of total size ${batch.total_size}${padding}`,
    ...(sizes.item_count === batch.item_count
      ? []
      : [`it runs in parts, and the first has ${counted(sizes.item_count ?? 0, "item")}`]),
    "shapes are those of its typical item; grids, tiles and times are those of all its items",
  ];
}

function describe(answer: Explanation): string[] {
  const { stages, layers } = answer;
  const runs = stages ? `runs in ${counted(stages.length, "stage")}` : describeRoute(answer);
  return [
    `${assignments(Object.entries(answer.sizes))} on ${answer.device ?? "an H100 (the plan has no timings)"}`,
    ...describeBatch(answer),
    ...(answer.variant > 0 ? [`the call takes variant ${answer.variant} of the network`] : []),
    `group ${answer.group_id}: ${answer.group_label}`,
    ...(answer.unplanned ? [`the cost model chooses for these sizes, as ${answer.unplanned}`] : []),
    ...(answer.falls_back ? ["the pointers are not aligned as the winners need, so other kernels run"] : []),
    `the call ${runs}; the layers add up to ${time(answer.us)}; the arena has ${byteSize(answer.arena_bytes)}`,
    ...(stages?.flatMap((stage, index) => describeStage(stage, index, layers)) ??
      layers.flatMap(describeLayer)),
    ...(answer.from ? describeTransition(answer.from, layers) : []),
  ];
}

/** Once the call has its sizes, those that follow --from belong to it too. */
function splitSizes(args: Arguments): { sizes: string[]; from: string[] } {
  const sizes: string[] = [];
  const from: string[] = [];
  const plan = args.words.find((word) => word.option === undefined);
  let continuesFrom = false;
  for (const word of args.words.filter((other) => other !== plan)) {
    if (word.option === "from") {
      from.push(word.text);
      continuesFrom = sizes.length > 0;
    } else if (word.option === undefined) {
      (continuesFrom ? from : sizes).push(word.text);
    }
  }
  return { sizes, from };
}

export const explain: Command = {
  summary: "say what a session does at some size, and why",
  usage: "PLAN AXIS=SIZE... [--item SIZES]... [--from AXIS=SIZE...]",
  description: `Gives the group, and for each layer the winner, the runner-up, the launches and the resolved
updates. An axis whose range is one value may be left out. In a plan for ragged batches, give each
item with --item, or item_count=N for so many items alike.`,
  options: {
    from: {
      value: "SIZES",
      help: "the call before: say which graph nodes are updated, or why a rebuild is needed",
    },
    item: { value: "SIZES", help: "one item of a ragged batch, as in height=48,width=320" },
    device: DEVICE_OPTION,
    alignment: { value: "BYTES", help: "of the caller's pointers (256)" },
  },
  examples: [
    "explain resnet.plan.json height=480 width=613",
    "explain resnet.plan.json height=480 width=613 --from height=427 width=640",
    "explain lines.plan.json height=48 --item width=141 --item width=33",
  ],

  run(anyshape, args) {
    const [path] = args.positionals(0, Number.POSITIVE_INFINITY);
    const words = splitSizes(args);
    const sizes = parseSizes(words.sizes);
    const from = args.has("from") ? parseSizes(words.from) : undefined;
    const items = args.has("item") ? args.all("item").map((item) => parseSizes([item])) : undefined;
    const options = { from, items, device: args.one("device"), alignmentBytes: args.integer("alignment") };
    const answer = openFile(anyshape, path, "plan").explain(sizes, options);
    return { answer, lines: () => describe(answer) };
  },
};
