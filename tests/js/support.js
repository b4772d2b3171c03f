// What the tests of the package share. They need `./dev build`, for the package and the native programs.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const MAX_OUTPUT_BYTES = 1 << 28;

export const scratch = mkdtempSync(join(tmpdir(), "anyshape-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** Writes a scratch file and gives its path. */
export function file(name, content) {
  const path = join(scratch, name);
  const isData = typeof content === "string" || content instanceof Uint8Array;
  writeFileSync(path, isData ? content : JSON.stringify(content));
  return path;
}

export function native(program, args, input) {
  return execFileSync(join(ROOT, "build", program), args.map(String), {
    input,
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: MAX_OUTPUT_BYTES,
  });
}

/** A plan with made-up times, for batch 2 and a height and width from 4 to 512. No layers: one random one. */
export function planText({ layers = 2, bounds = 2, candidates = 4, seed = 1, device = "made-up GPU" } = {}) {
  return native("tests/tools_make_plan", [layers, bounds, candidates, seed, device]);
}

/** Runs anyshape-plan in the scratch folder. */
export function command(args, input) {
  const program = join(ROOT, "build/bin/anyshape-plan");
  return spawnSync(program, args, { input, cwd: scratch, encoding: "utf8", maxBuffer: MAX_OUTPUT_BYTES });
}

/** Gives seeded integers from `low` to `high`, and picks from lists. */
export function seeded(seed) {
  let state = seed;
  const between = (low, high) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return low + Math.floor((state / 2 ** 32) * (high - low + 1));
  };
  return {
    between,
    pick: (items) => items[between(0, items.length - 1)],
    list: (low, high, make) => Array.from({ length: between(low, high) }, (_, index) => make(index)),
  };
}

export function payload(features, primary = "x") {
  return {
    enabled: true,
    template: "pointwise",
    primary_group_axis: primary,
    static_split_axes: [],
    secondary_runtime_symbolic_axes: [],
    group_features: features.map(([source, axes, buckets], index) => ({
      name: `f${index}`,
      source,
      axis_names: axes,
      buckets,
    })),
    runtime_block_arg_names: [],
  };
}

/** A protobuf message from [field, value] pairs; a value is a small integer, a string or a message. */
export function message(...fields) {
  const varint = (value) =>
    value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
  return fields.flatMap(([field, value]) => {
    const bytes = typeof value === "string" ? [...Buffer.from(value)] : value;
    return typeof value === "number"
      ? [...varint(field * 8), ...varint(value)]
      : [...varint(field * 8 + 2), ...varint(bytes.length), ...bytes];
  });
}

/** An ONNX model: an unpadded 3x3 convolution from 3 channels to 8, then a Relu. */
export function modelBytes(batch = 1) {
  const dims = [batch, 3, "height", "width"].map((dim) => [
    1,
    message([typeof dim === "number" ? 1 : 2, dim]),
  ]);
  const weights = Array.from({ length: 8 * 3 * 3 * 3 * 4 }, () => 0);
  const graph = message(
    [1, message([1, "x"], [1, "w"], [2, "sum"], [3, "stem"], [4, "Conv"])],
    [1, message([1, "sum"], [2, "y"], [4, "Relu"])],
    [5, message([1, 8], [1, 3], [1, 3], [1, 3], [2, 1], [8, "w"], [9, weights])],
    [11, message([1, "x"], [2, message([1, message([1, 1], [2, message(...dims)])])])],
    [12, message([1, "y"])],
  );
  return Uint8Array.from(message([1, 8], [7, graph], [8, message([2, 17])]));
}

/** The path of a saved session of that model, with a plan that the CPU has tuned, or with none. */
export function savedPath(name, { hasPlan = true, precision = "f32" } = {}) {
  const common = [file("small.onnx", modelBytes()), "--device", "cpu", "--precision", precision];
  const planPath = join(scratch, `${name}.json`);
  if (hasPlan) {
    const ranges = ["--range", "height=8:9", "--range", "width=8:12", "--variants", 1];
    native("bin/anyshape", ["tune", ...common, ...ranges, "--output", planPath]);
  }
  const path = join(scratch, name);
  native("bin/anyshape", ["save", ...common, ...(hasPlan ? ["--plan", planPath] : []), "--output", path]);
  return path;
}
