// The schema against plans that the tuner really wrote, and the reader against plans that the schema refuses.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { load } from "anyshape";
import { file, modelBytes, native, planText, ROOT, scratch } from "./support.js";

const anyshape = await load();
const schemaText = readFileSync(join(ROOT, "docs/plan.schema.json"), "utf8");
const compile = (text) => new Ajv({ strictTuples: false }).compile(JSON.parse(text));
const isValid = compile(schemaText);

function tune(name, ...args) {
  const output = join(scratch, name);
  const ranges = ["--range", "height=8:16", "--range", "width=8:16"];
  native("bin/anyshape", ["tune", ...args, ...ranges, "--device", "cpu", "--output", output]);
  return readFileSync(output, "utf8");
}

const CONV = ["--conv", "pass=dgrad c=3 k=8 filter=3", "--range", "batch=1"];

test("real plans fit the schema, which describes every key that they have", () => {
  const closed = compile(
    schemaText.replaceAll('"properties":', '"additionalProperties": false, "properties":'),
  );
  const model = file("model.onnx", modelBytes());
  const tuned = [
    tune("conv.json", ...CONV),
    tune("model.json", model),
    tune("stream.json", model, "--stream", "width"),
  ];
  for (const text of [...tuned, planText({ candidates: 20 })]) {
    assert.ok(closed(JSON.parse(text)), JSON.stringify(closed.errors));
    assert.equal(anyshape.openPlan(text).text(), text);
  }
});

test("a plan for streams is refused where its stream does not fit its network", () => {
  const range = { min: 3, max: 9 };
  const plan = anyshape.open(modelBytes()).plan({ ranges: { height: range, width: range }, stream: "width" });
  const faults = [
    ["/network/stream", ({ stream }) => Object.assign(stream, { axis: "depth" })],
    ["/network/stream", ({ stream }) => Object.assign(stream, { axis: "stream_ends" })],
    ["/network/stream", ({ axes }) => axes.splice(-1, 1, "other")],
    ["/network/stream/period", ({ stream }) => Object.assign(stream, { period: 0 })],
    ["/network/stream/outputs", ({ stream }) => stream.outputs.push(stream.outputs[0])],
    ["/network/stream/outputs/0/ratio", ({ stream }) => stream.outputs[0].ratio.pop()],
    ["/network/layers/0/look_back", ({ layers }) => Object.assign(layers[0], { look_back: -1 })],
  ];
  for (const [path, spoil] of faults) {
    const json = JSON.parse(plan.text());
    spoil(json.network);
    assert.throws(() => anyshape.openPlan(JSON.stringify(json)), { path });
  }
});

test("the tuner's shards merge into a plan with every group tuned", () => {
  const shards = [0, 1].map((i) => anyshape.openPlan(tune(`shard${i}.json`, ...CONV, "--shard", `${i}/2`)));
  const isWhole = (plan) => !plan.check().warnings.some((warning) => warning.code === "untuned_groups");
  assert.deepEqual([...shards, shards[0].merge(shards[1])].map(isWhole), [false, false, true]);
});

test("the reader and the schema need the same keys", () => {
  const plan = JSON.parse(planText({ layers: 1, bounds: 1, candidates: 1 }));
  let refusals = 0;
  const visit = (object) => {
    for (const [key, value] of Object.entries(object)) {
      if (!Array.isArray(object)) {
        delete object[key];
        if (!isValid(plan)) {
          assert.throws(() => anyshape.openPlan(JSON.stringify(plan)), { name: "AnyshapeError" }, key);
          refusals++;
        }
        object[key] = value;
      }
      if (typeof value === "object" && value !== null) {
        visit(value);
      }
    }
  };
  visit(plan);
  assert.ok(refusals > 80);
});

test("a plan of version 1 still opens", () => {
  const text = readFileSync(join(ROOT, "tests/compat/v1/files/conv.plan.json"), "utf8");
  assert.ok(isValid(JSON.parse(text)));
  assert.equal(anyshape.openPlan(text).explain({ height: 9, width: 16 }).group_id, 1);
});
