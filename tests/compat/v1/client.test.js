// A user of the JavaScript package. Answers may gain fields, and kernels may change; the rest stays.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { AnyshapeError, load, stringify } from "anyshape";

const anyshape = await load();
const read = (name) => readFileSync(new URL(`files/${name}`, import.meta.url));
const open = (name) => anyshape.open(read(name), name);

/** `got` has all that `want` has, and perhaps further keys. */
function assertHolds(got, want, path = "") {
  if (typeof want !== "object" || want === null) {
    assert.equal(got, want, path);
    return;
  }
  assert.equal(got?.length, want.length, path);
  for (const [key, value] of Object.entries(want)) {
    assertHolds(got?.[key], value, `${path}/${key}`);
  }
}

function assertFields(answer, ...lines) {
  const names = lines.join(" ").split(" ");
  assert.deepEqual(
    names.filter((name) => !(name in answer)),
    [],
  );
}

for (const [name, sizes, group] of [
  ["conv.plan.json", { height: 9, width: 16 }, 1],
  ["h100.plan.json", { height: 300, width: 500 }, 16],
  ["model.plan.json", { frames: 20 }, 1],
]) {
  test(`${name} opens whole, and is explained`, () => {
    const plan = anyshape.openPlan(read(name));
    const stored = JSON.parse(read(name));
    assertHolds(JSON.parse(plan.text()), { ...stored, version: JSON.parse(plan.text()).version });
    assertHolds(plan.explain(sizes), { group_id: group, in_ranges: true, device: stored.devices[0].name });
    assertHolds(plan.diff(plan.merge(plan), { failOverPercent: 1 }), { lost: 0, failed: false, changes: [] });
  });
}

test("kernels that are gone are reported, and their timings stay", () => {
  const plan = open("h100.plan.json");
  assert.ok(plan.check().warnings.some(({ code }) => code === "stale_winners"));
  const winner = plan.candidates(0, 0, { device: "H100" }).candidates.find(({ wins }) => wins);
  assertHolds(winner, { offered: false, us: 30.208 });
});

test("answers about a plan keep their fields", () => {
  const plan = open("model.plan.json");
  const trace = anyshape.openTrace(read("trace.csv"));
  assertHolds(plan.summary(), { axes: ["frames"], ranges: { frames: { min: 4, max: 64 } }, group_count: 3 });
  assertFields(plan.summary(), "name precision inputs outputs layers features devices");
  assertHolds(plan.coverage(trace), { calls: 6, outside_calls: 0, open_calls: 0, group_calls: [3, 3, 0] });
  assertFields(plan.check({ trace }).warnings[0], "code path message count group_ids");
  assertFields(plan.groupMap({ layer: 0 })[0], "group_id label open samples state us own_us cudnn_us winner");
  assertFields(plan.candidates(0, 0).candidates[0], "family label us spread_us sample_us failure wins");

  const explanation = plan.explain({ frames: 20 }, { from: { frames: 30 }, alignmentBytes: 16 });
  const [layer] = explanation.layers;
  assertFields(explanation, "sizes group_label unplanned falls_back runs graph node_count arena_bytes us");
  assertFields(explanation.from, "sizes group_id action reason patches");
  assertFields(layer, "name op fused family label measured us share flops bytes", "winner runner_up updates");
  assertFields(layer.launches[0], "node kernel grid threads shared_bytes tiles block");
  assertHolds(layer.operands[0], { key: "x", kind: "input", dims: [1, 1, 20] });
  assertHolds(plan.outline({ frames: 20 }, { layer: 0 }), { focus: { name: layer.name } });
});

test("a trace, a model, a grouping payload and an update plan", () => {
  const trace = open("trace.csv");
  assertHolds(trace.summary(), { calls: 6, columns: [{ name: "frames", min: 6, max: 60 }] });
  assertHolds(trace.advise({ axes: ["frames"], buckets: 3 }), { bounds: [12, 31, 60] });
  assertHolds(trace.score("frames", [16, 64]), { bucket_calls: [3, 3, 0], max_distance: 34 });
  assertHolds(trace.histogram("frames"), { total_calls: 6, distinct: 6 });

  const untuned = open("model.onnx").plan({ ranges: { frames: { min: 4, max: 64 } }, precision: "f16" });
  assertHolds(untuned.summary(), { axes: ["frames"], precision: "f16", devices: [] });
  const grouping = open("grouping.json");
  assertHolds(grouping.groupOf([30, 27]), { group_id: 4, bucket_indices: [1, 1], open: false });
  assertHolds(grouping.groupById(5), { open: true });
  assertHolds(grouping.groups().grouping, JSON.parse(read("grouping.json")));
  assert.deepEqual(open("updates.json").resolve([0, 2n ** 60n]), [{ width: 2n ** 60n, pads: [2, null] }]);
});

test("JSON and errors", () => {
  assert.match(stringify(anyshape.parseJson("[9007199254740993]")), /9007199254740993/);
  assert.throws(() => anyshape.openPlan("{\n  x", "bad.json"), AnyshapeError);
  assert.throws(() => anyshape.openPlan("{\n  x", "bad.json"), {
    code: "invalid_json",
    file: "bad.json",
    line: 2,
    column: 3,
  });
});
