// The plan, the trace and the models that the tests of the page open.
import { load } from "anyshape";
import { file, message, modelBytes, planText, seeded } from "../js/support.js";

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
 * An ONNX model from the input x to the output y. A node is [operator, inputs, output], and is named after its
 * output. `weights` gives the dimensions of each, by name.
 */
export function onnxModel(inputDims, weights, nodes) {
  const dims = inputDims.map((dim) => [1, message([typeof dim === "number" ? 1 : 2, dim])]);
  const node = ([op, inputs, output]) => [
    1,
    message(...inputs.map((name) => [1, name]), [2, output], [3, output], [4, op]),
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
