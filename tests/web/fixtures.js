// The plan, the trace and the models that the tests of the page open.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { load } from "anyshape";
import { file, message, modelBytes, planText, ROOT, scratch, seeded } from "../js/support.js";

const { between } = seeded(1);

export const anyshape = await load();
export const TEXT = planText({ layers: 30, bounds: 3, candidates: 8 });
export const plan = anyshape.openPlan(TEXT);
export const planPath = file("chain.plan.json", TEXT);
export const TRACE = `height,width\n${Array.from({ length: 400 }, () => `${between(20, 540)},${between(20, 300)}\n`).join("")}`;
export const trace = anyshape.openTrace(TRACE);
export const tracePath = file("sizes.csv", TRACE);

/** The text of a plan without timings for a small model. Ranges are pairs. */
export function untunedPlan(ranges, buckets) {
  const entries = Object.entries(ranges).map(([axis, [min, max]]) => [axis, { min, max }]);
  const model = anyshape.open(modelBytes(ranges.batch ? "batch" : 1), "small.onnx");
  return model.plan({ ranges: Object.fromEntries(entries), buckets }).text();
}

/**
 * An ONNX model from the input x to the output y. A node is [operator, inputs, output, attributes], and is named
 * after its output. An attribute is an integer or a list of them. `weights` gives the dimensions of each, by name.
 */
export function onnxModel(inputDims, weights, nodes) {
  const dims = inputDims.map((dim) => [1, message([typeof dim === "number" ? 1 : 2, dim])]);
  const attribute = ([name, value]) => [
    5,
    Array.isArray(value)
      ? message([1, name], ...value.map((item) => [8, item]), [20, 7])
      : message([1, name], [3, value], [20, 2]),
  ];
  const node = ([op, inputs, output, attributes = {}]) => [
    1,
    message(
      ...inputs.map((name) => [1, name]),
      [2, output],
      [3, output],
      [4, op],
      ...Object.entries(attributes).map(attribute),
    ),
  ];
  const weight = ([name, shape]) => {
    const bytes = Array(shape.reduce((product, length) => product * length, 4)).fill(60);
    return [5, message(...shape.map((length) => [1, length]), [2, 1], [8, name], [9, bytes])];
  };
  const graph = message(
    ...nodes.map(node),
    ...Object.entries(weights).map(weight),
    [11, message([1, "x"], [2, message([1, message([1, 1], [2, message(...dims)])])])],
    [12, message([1, "y"])],
  );
  return Uint8Array.from(message([1, 8], [7, graph], [8, message([2, 17])]));
}

/** Blocks of two convolutions under a skip connection. The first one's result also skips them all. */
export function residualModel(blocks) {
  const block = (index) => [
    ["Conv", [`sum${index}`, "w"], `first${index}`],
    ["Relu", [`first${index}`], `relu${index}`],
    ["Conv", [`relu${index}`, "w"], `second${index}`],
    ["Add", [`second${index}`, `sum${index}`], `sum${index + 1}`],
  ];
  return onnxModel([1, 3, "height", "width"], { stem: [8, 3, 3, 3], w: [8, 8, 1, 1] }, [
    ["Conv", ["x", "stem"], "sum0"],
    ...Array.from({ length: blocks }, (_, index) => block(index)).flat(),
    ["Conv", [`sum${blocks}`, "w"], "head"],
    ["Add", ["head", "sum0"], "y"],
  ]);
}

/** A causal convolution, a wider one that looks both ways under a skip connection, and a recurrence. */
export const STREAMED_MODEL = onnxModel(
  ["batch", 2, "frames"],
  { narrow: [4, 2, 3], broad: [4, 4, 5], w: [1, 4, 4], r: [1, 4, 4] },
  [
    ["Conv", ["x", "narrow"], "causal", { pads: [2, 0] }],
    ["Conv", ["causal", "broad"], "wide", { pads: [1, 3] }],
    ["Add", ["wide", "causal"], "sum"],
    ["Transpose", ["sum"], "steps", { perm: [2, 0, 1] }],
    ["RNN", ["steps", "w", "r"], "y", { hidden_size: 4 }],
  ],
);

export function streamPlanPath() {
  const ranges = { batch: { min: 1, max: 1 }, frames: { min: 1, max: 8 } };
  return file("stream.json", anyshape.open(STREAMED_MODEL).plan({ ranges, stream: "frames" }).text());
}

/** Runs the command that the page offers, on the CPU, and gives the path of the plan that it wrote. */
export function runTune(command) {
  const env = { PATH: `${join(ROOT, "build/bin")}:${process.env.PATH}` };
  execFileSync("sh", ["-c", `${command} --device cpu --variants 1`], { cwd: scratch, env, stdio: "pipe" });
  return join(scratch, command.split(" ").at(-1));
}
