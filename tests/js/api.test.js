import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AnyshapeError, load } from "anyshape";
import { modelBytes, payload, planText } from "./support.js";

const anyshape = await load();
const TEXT = planText();
const plan = anyshape.openPlan(TEXT);

/** The plan after `edit` has changed its JSON. */
function edited(edit, name = "edited") {
  const json = JSON.parse(TEXT);
  edit(json, json.devices[0]);
  return anyshape.openPlan(JSON.stringify(json), name);
}

/** Leaves a tuning with only these [us, spread_us], for its first candidates. The first wins. */
function setTimes(tuning, ...times) {
  tuning.candidates = times.map((time, index) => [...tuning.candidates[index].slice(0, 2), ...time]);
  tuning.winner = { variant_id: tuning.candidates[0][0], policy_id: tuning.candidates[0][1] };
}

const warningsOf = (result) =>
  Object.fromEntries(result.warnings.map((w) => [w.code, [w.count, w.group_ids]]));

describe("opening", () => {
  test("files are told apart by content", () => {
    const entries = [{ op: "pool", updates: { x: { kind: "none" } } }];
    const files = [
      ["plan", `\uFEFF${TEXT.replaceAll("\n", "\r\n")}`],
      ["grouping", JSON.stringify(payload([]))],
      ["grouping", JSON.stringify({ meta: payload([]), axis_names: [], axis_static_values: [] })],
      ["update_plan", JSON.stringify(entries)],
      ["update_plan", "null"],
      ["update_plan", '{"plan": [], "records": []}\n'],
      ["trace", "frames\n4\n"],
      ["trace", '{"frames": 4}\n{"frames": 5}\n'],
      ["trace", '[{"frames": 4}]'],
      ["model", modelBytes().buffer],
    ];
    for (const [kind, data] of files) {
      assert.equal(anyshape.open(data).kind, kind, String(data));
    }
    assert.throws(() => anyshape.open('{"a": "b"}'), {
      code: "wrong_type",
      message: /not a plan, a grouping/,
    });
    assert.throws(() => anyshape.openPlan("[]"), { message: "this is an update plan, not a plan" });
    assert.throws(() => anyshape.open("just some words"), { code: "invalid_trace" });
  });

  test("an error has its code, path, line and column, and harms nothing", () => {
    const broken = TEXT.replace('"max": 512', '"max": "512"');
    const lines = broken.split("\n");
    const line = lines.findIndex((text) => text.includes('"512"'));
    assert.throws(() => anyshape.openPlan(broken, "broken.json"), {
      constructor: AnyshapeError,
      code: "wrong_type",
      path: "/ranges/height/max",
      line: line + 1,
      column: lines[line].indexOf('"512"') + 1,
      file: "broken.json",
    });
    assert.equal(plan.text(), TEXT);
  });

  test("memory stays flat without closing anything, and old handles still work", () => {
    const churn = () => {
      for (let i = 0; i < 300; i++) {
        anyshape.openPlan(TEXT).explain({ height: 600 + i, width: 9 });
        plan.explain({ height: 600 + i, width: 9 });
      }
      return anyshape.memoryBytes;
    };
    const bytes = Buffer.from(TEXT);
    const old = anyshape.openPlan(bytes);
    bytes.fill(0);
    assert.equal(churn(), churn());
    assert.equal(old.text(), TEXT);
  });

  test("64-bit integers are exact in both directions", () => {
    const bound = 2n ** 53n + 1n;
    const grouping = anyshape.open(JSON.stringify(payload([["axis", ["x"], [7]]])).replace("7", bound));
    assert.deepEqual(grouping.groups().benchmark_feature_inputs_by_group, [[bound], [2n * bound]]);
    assert.deepEqual(grouping.groupOf([bound]), { group_id: 0, bucket_indices: [0], open: false });
    assert.equal(grouping.groupOf([bound + 1n]).open, true);
    assert.throws(() => grouping.groupById(2), { code: "unsupported_plan" });
    const updates = anyshape.open('[{"op": "a", "updates": {"x": {"kind": "input", "index": 0}}}]');
    assert.deepEqual(updates.resolve([2n ** 64n - 1n]), [{ x: 2n ** 64n - 1n }]);
  });
});

describe("traces", () => {
  test("a column with a bad cell is reported with its line", () => {
    const trace = anyshape.open("height,width,file\n4,5,a.jpg\n6,7,b.jpg\n8,x,c.jpg\n");
    const { columns, skipped_columns } = trace.summary();
    assert.deepEqual(columns, [{ name: "height", min: 4, max: 8 }]);
    assert.deepEqual(
      skipped_columns.map(({ name, line, has_sizes }) => [name, line, has_sizes]),
      [
        ["file", 2, false],
        ["width", 4, true],
      ],
    );
    assert.deepEqual(trace.advise().skipped_columns, skipped_columns);
    for (const text of [
      "height,width\n4,n/a\n6,7\n",
      '{"height": 4, "width": null}\n{"height": 6, "width": 7}\n',
    ]) {
      assert.equal(anyshape.open(text).summary().skipped_columns[0].has_sizes, true, text);
    }
  });

  test("binary data is named as such, and not quoted", () => {
    const weights = new Uint8Array(
      Float32Array.from({ length: 999 }, (_, index) => Math.sin(index + 1)).buffer,
    );
    assert.throws(() => anyshape.open(weights), { message: "the file holds binary data, and not text" });
  });

  test("a given size stands in for a missing factor", () => {
    const trace = anyshape.openTrace("frames\n10\n30\n");
    const sizes = { batch: 4, frames: 1 };
    assert.deepEqual(trace.histogram("batch*frames", undefined, { sizes }).values, [40, 120]);
    assert.deepEqual(trace.advise({ axes: ["batch*frames"], sizes }).bounds, [40, 120]);
    assert.throws(() => trace.histogram("batch*frames"), { message: /no column is named batch/ });
  });

  test("no bucket is scored above the top of the ranges, and the open one is scored there", () => {
    const trace = anyshape.openTrace("frames\n10\n20\n100\n");
    assert.equal(trace.score("frames", [10]).max_distance, 80);
    assert.equal(trace.score("frames", [10], { largest: 130 }).max_distance, 110);
    assert.equal(trace.score("frames", [500], { largest: 130 }).max_distance, 120);
  });
});

test("the graph links layers by their tensors, whose shapes follow the size", () => {
  const sizes = { height: 30, width: 21 };
  const { tensors, layers } = plan.graph();
  const shapes = plan.shapes(sizes);
  const describe = (tensor) => [tensors[tensor].name, tensors[tensor].kind, shapes[tensor]];
  for (const [index, { operands }] of plan.explain(sizes).layers.entries()) {
    const expected = (isWritten) =>
      operands
        .filter(({ written }) => written === isWritten)
        .map(({ tensor, kind, dims }) => [tensor, kind, dims]);
    assert.deepEqual(layers[index].reads.map(describe), expected(false));
    assert.deepEqual(layers[index].writes.map(describe), expected(true));
  }
});

test("layers of one name are compared in their order, even if the networks differ", () => {
  const named = (layers) => planText({ layers }).replaceAll(/"conv\d+"/g, '"conv"');
  const [before, after] = [3, 4].map((layers) => anyshape.openPlan(named(layers)));
  const { changes } = anyshape
    .openPlan(planText({ layers: 3 }))
    .diff(anyshape.openPlan(planText({ layers: 4 })));
  const unnamed = ({ name, ...change }) => change;
  assert.deepEqual(before.diff(after).changes.map(unnamed), changes.map(unnamed));
});

describe("check", () => {
  test("warns of keys that are unknown or repeated, with their place", () => {
    const placesOf = (text) =>
      anyshape
        .open(text)
        .check()
        .warnings.map(({ code, path, line }) => [code, path, line]);
    const entries = `[{"op": "a", "note": 1, "updates": {
      "x": {"kind": "none"},
      "x": {"kind": "list", "items": [
        {"kind": "constant", "valeu": 7}]}}}]`;
    assert.deepEqual(placesOf(entries), [
      ["repeated_key", "/0/updates/x", 3],
      ["unknown_key", "/0/note", 1],
      ["unknown_key", "/0/updates/x/items/0/valeu", 4],
    ]);
    const bare = JSON.stringify(payload([["primary_axis", ["x"], [8]]]));
    assert.deepEqual(placesOf(bare), []);
    assert.deepEqual(placesOf(bare.replace("primary_group_axis", "primary_axis")), [
      ["unknown_key", "/primary_axis", 1],
    ]);
    assert.deepEqual(placesOf(TEXT.replace('"min": 4', '"min": 5, "min": 4'))[0], [
      "repeated_key",
      "/ranges/height/min",
      6,
    ]);
  });

  test("counts the calls outside the ranges by group and by axis", () => {
    const trace = anyshape.openTrace("height,width\n3,9\n9,9\n600,2\n700,9\n");
    const { outside_calls, group_outside_calls, outside_axes } = plan.coverage(trace);
    assert.deepEqual([outside_calls, group_outside_calls], [3, [1, 0, 2, 0, 0, 0, 0, 0, 0]]);
    assert.deepEqual(outside_axes, [
      { axis: "height", below_calls: 1, above_calls: 2 },
      { axis: "width", below_calls: 1, above_calls: 0 },
    ]);
    const { message } = plan.check({ trace }).warnings.find(({ code }) => code === "calls_outside_ranges");
    assert.match(message, /: 1 with height below 4, 2 with height above 512, 1 with width below 4$/);
  });

  test("warns of untuned groups, close winners, unknown kernels and unreachable groups", () => {
    const result = edited((_, device) => {
      for (const tuning of device.tunings) {
        setTimes(tuning, [10, 0.5], [tuning.group_id === 3 ? 10.5 : 10.501, 0.1]);
      }
      device.tunings.shift();
      device.variants.push({ ...device.variants[0], variant_id: device.variants.length, num_warps: 999 });
      device.tunings[0].candidates[0][0] = device.tunings[0].winner.variant_id = device.variants.length - 1;
    }).check();
    assert.deepEqual(warningsOf(result), {
      untuned_groups: [1, [0]],
      winners_within_noise: [2, [3]],
      stale_winners: [1, [1]],
    });
    const narrowed = edited((json) => Object.assign(json.ranges.width, { min: 300 })).check();
    assert.deepEqual(warningsOf(narrowed).unreachable_groups, [2, [0, 1]]);
  });

  test("warns of calls that the plan suits badly", () => {
    const trace = anyshape.openTrace("height,width\n256,256\n127,256\n128,512\n513,300\n");
    const { calls_outside_ranges, calls_in_open_bucket, calls_far_from_representative } = warningsOf(
      plan.check({ trace }),
    );
    assert.deepEqual(
      [calls_outside_ranges, calls_in_open_bucket, calls_far_from_representative],
      [
        [1, []],
        [1, [5]],
        [1, []],
      ],
    );
    assert.deepEqual(plan.coverage(trace).group_calls, [2, 0, 0, 1, 0, 1, 0, 0, 0]);
    const heights = anyshape.openTrace("height\n300\n", "heights.csv");
    assert.throws(() => plan.coverage(heights), {
      code: "invalid_trace",
      path: "width",
      file: "heights.csv",
    });
    assert.equal(plan.coverage(heights, { width: 300 }).group_calls[4], 1);
  });

  test("a bare payload cannot say which factors are static", () => {
    const bare = anyshape.open(JSON.stringify(payload([["outer_product", ["x", "y"], [8]]])));
    assert.deepEqual(Object.keys(warningsOf(bare.check())), ["unknown_static_values"]);
    assert.throws(() => bare.groups(), { code: "unsupported_plan" });
  });
});

describe("a plan's answers", () => {
  const timed = edited((_, device) => {
    for (const tuning of device.tunings) {
      setTimes(tuning, [tuning.layer ? 30 : 10, 0], [40, 0]);
    }
  });

  test("explain gives shapes, work, shares and updates", () => {
    const answer = timed.explain({ height: 300, width: 20 }, { from: { height: 301 } });
    const [first, second] = answer.layers;
    assert.deepEqual([answer.group_id, answer.us, first.share, second.share], [1, 40, 0.25, 0.75]);
    assert.deepEqual([first.winner.us, first.runner_up.us, first.label], [10, 40, first.winner.label]);
    assert.deepEqual(
      first.operands.map((operand) => operand.dims),
      [
        [2, 3, 300, 20],
        [4, 3, 3, 3],
        [2, 4, 300, 20],
      ],
    );
    assert.equal(first.flops, 2 * (2 * 300 * 20) * (4 * 3 * 9));
    assert.equal(first.bytes, 4 * (2 * 300 * 20 * 7 + 108));
    assert.deepEqual(first.updates, { x: "t0", n: 2, h: 300, w: 20, p: 300, q: 20 });
    assert.deepEqual(answer.from.patches, [
      { node: 0, layer: null, changes: [{ key: "conv0.h", from: 301, to: 300 }] },
    ]);
  });

  test("an answer does not depend on earlier questions", () => {
    const ask = () => plan.explain({ height: 900, width: 900 }, { from: { height: 9 } });
    const before = ask();
    plan.explain({ height: 1000, width: 1000 });
    assert.deepEqual(ask(), before);
    assert.equal(before.from.action, "rebuild");
    assert.match(before.unplanned, /outside the plan's ranges/);
  });

  test("bad arguments are named", () => {
    assert.throws(() => plan.explain({ height: 9 }), { code: "invalid_argument", path: "width" });
    assert.throws(() => plan.explain({ hight: 9 }), { message: /batch, height, width/ });
    assert.throws(() => plan.explain({ height: 9.5, width: 9 }), { path: "/sizes/height", line: undefined });
    assert.throws(() => plan.groupMap({ device: "B200" }), { message: /made-up GPU/ });
    assert.throws(() => plan.candidates(2, 0), { code: "invalid_argument", path: "/layer" });
  });

  test("the group map and the candidates", () => {
    const map = timed.groupMap();
    assert.deepEqual([map[0].us, map[0].winner_layer, timed.groupMap({ layer: 0 })[0].us], [40, 1, 10]);
    assert.deepEqual([map[2].state, map[2].open, map[2].us], ["unreachable", true, null]);
    assert.deepEqual(map[1].samples[0], { batch: 2, height: 512, width: 256 });
    assert.equal(edited((_, device) => device.tunings.shift()).groupMap()[0].state, "partial");
    assert.deepEqual(
      timed.candidates(1, 0).candidates.map(({ us, wins }) => [us, wins]),
      [
        [30, true],
        [40, false],
      ],
    );
  });

  test("cuDNN's engines stand beside our own kernels", () => {
    const json = JSON.parse(planText({ layers: 0 }));
    const [device] = json.devices;
    const engine = { constexpr_kwargs: { ENGINE: 3 }, extra_compile_kwargs: { family: "cudnn" } };
    device.variants.push({ ...device.variants[0], ...engine, variant_id: device.variants.length });
    setTimes(device.tunings[0], [5, 0], [20, 0]);
    device.tunings[0].candidates[1][0] = device.variants.length - 1;
    const [group] = anyshape.openPlan(JSON.stringify(json)).groupMap();
    assert.deepEqual([group.us, group.own_us, group.cudnn_us], [5, 5, 20]);
  });

  test("diff fails over the limit, and on lost times", () => {
    const slower = (us) => anyshape.openPlan(timed.text().replace(", 10, 0]", `, ${us}, 0]`));
    assert.deepEqual(timed.diff(timed, { failOverPercent: 0 }).changes, []);
    assert.equal(timed.diff(slower(10.5), { failOverPercent: 5 }).failed, false);
    const { failed, changes } = timed.diff(slower(10.6), { failOverPercent: 5 });
    assert.deepEqual([failed, changes.length, changes[0].name, changes[0].percent], [true, 1, "conv0", 6]);
    assert.equal(timed.diff(slower(39)).failed, false);
    const lost = plan.diff(
      edited((_, device) => device.tunings.pop()),
      { failOverPercent: 50 },
    );
    assert.deepEqual([lost.failed, lost.lost, lost.compared], [true, 1, 7]);
    assert.ok(plan.diff(anyshape.openPlan(planText({ seed: 2 }))).changed_winners > 0);
    const rebuilt = plan.diff(
      edited((_, device) =>
        Object.assign(device, { kernels: `${device.kernels.replace("pool=", "pool=9")} new=1` }),
      ),
    );
    assert.deepEqual(rebuilt.notes, ["changed kernels: pool, new"]);
    const released = plan.diff(edited((_, device) => Object.assign(device, { kernels: "0.1.0" })));
    assert.deepEqual(released.notes, ["changed kernels: all"]);
  });

  test("merging shards in any order gives the whole plan", () => {
    const shards = Array.from({ length: 20 }, (_, shard) =>
      edited((_, device) => Object.assign(device, { tunings: device.tunings.filter((_, i) => i === shard) })),
    );
    assert.equal(shards[0].merge(...shards.slice(1)).text(), TEXT);
    assert.equal(shards[5].merge(...shards.toReversed()).text(), TEXT);
    const other = anyshape.openPlan(planText({ device: "another GPU" }));
    assert.equal(plan.merge(other).text(), other.merge(plan).text());
    assert.equal(
      plan.merge(other).explain({ height: 9, width: 9 }, { device: "made" }).device,
      "made-up GPU",
    );
  });

  test("merging refuses conflicts by name", () => {
    const conflicts = [
      [timed, /plan and edited both timed .* layer "conv0" in group 0 on made-up GPU/],
      [edited((json) => Object.assign(json.ranges.width, { min: 5 })), /range of width/],
      [edited((_, device) => Object.assign(device, { driver: "14" })), /driver: 13.0 and 14/],
      [
        edited((_, device) => Object.assign(device, { kernels: device.kernels.replace("pool=", "pool=9") })),
        /kernels: pool$/,
      ],
      [anyshape.openPlan(planText({ bounds: 3 })), /buckets of height/],
      [anyshape.openPlan(planText({ layers: 3 })), /networks/],
    ];
    for (const [other, message] of conflicts) {
      assert.throws(() => plan.merge(other), { code: "conflict", message });
    }
  });
});

test("a trace gives histograms, scores and advice", () => {
  const trace = anyshape.open("file,Frames\na,10\nb,10\nc,12\nd,100\ne,90\n");
  assert.deepEqual(trace.summary(), {
    calls: 5,
    columns: [{ name: "frames", min: 10, max: 100 }],
    skipped_columns: [
      { name: "file", line: 2, message: 'file is "a", which is not a number', has_sizes: false },
    ],
  });
  const [advice] = trace.advise({ buckets: 2 }).axes;
  assert.deepEqual(
    [advice.bounds, advice.mean_distance, advice.powers_of_two.bounds],
    [[12, 100], 2.8, [64, 128]],
  );
  assert.deepEqual(trace.score("frames", [10, 50]).bucket_calls, [2, 1, 2]);
  assert.deepEqual(trace.histogram("frames").calls, [2, 1, 1, 1]);
  const { values, calls, bin_width } = trace.histogram("frames", 3);
  assert.deepEqual([values, calls, bin_width], [[45, 90, 135], [3, 1, 1], 45]);
  assert.throws(() => trace.histogram("file"), { code: "invalid_trace", line: 2 });
});

test("a model gives its fused layers, and an untuned plan", () => {
  const model = anyshape.open(modelBytes(), "stem.onnx");
  const summary = model.summary();
  assert.deepEqual(summary.inputs[0].dims, [1, 3, "height", "width"]);
  assert.ok(summary.layers.some((layer) => layer.fused === "Conv+Relu"));
  const range = { min: 8, max: 64 };
  const untuned = model.plan({
    ranges: { height: range, width: range },
    buckets: { "height*width": [1000] },
  });
  const answer = untuned.explain({ height: 50, width: 30 });
  assert.deepEqual([answer.group_id, answer.device, answer.layers[0].measured], [1, null, false]);
  assert.deepEqual(answer.layers.at(-1).operands.find((operand) => operand.written).dims, [1, 8, 48, 28]);
  assert.throws(() => model.plan({ ranges: { height: range } }), { path: "width" });
});

test("a model's info has formulas, and rules in words", () => {
  const info = anyshape.open(modelBytes(), "stem.onnx").info({ precision: "f16" });
  assert.deepEqual([info.outputs[0].dtype, info.outputs[0].dims], ["f16", [1, 8, "height - 2", "width - 2"]]);
  assert.equal(info.rules[0].text, "height must be at least 3");
});

test("an outline is the explanation in brief, with one layer in full", () => {
  const chain = anyshape.openPlan(planText({ layers: 12 }));
  const [sizes, from] = [{ height: 300, width: 77 }, { height: 20 }];
  const { layers, ...call } = chain.explain(sizes, { from });
  const brief = layers.map(({ family, label, measured, us, share, launches, operands }) => {
    const output = operands.find(({ written }) => written).dims;
    return { family, label, measured, us, share, grids: launches.map(({ grid }) => grid), output };
  });
  for (const [layer, focus] of layers.entries()) {
    assert.deepEqual(chain.outline(sizes, { from, layer }), {
      ...call,
      layers: brief,
      focus_layer: layer,
      focus,
    });
  }
  assert.equal(chain.outline(sizes).focus.us, Math.max(...layers.map(({ us }) => us)));
  assert.throws(() => chain.outline(sizes, { layer: 12 }), { code: "invalid_argument" });
});

test("a layer whose sizes describe no array is not explained", () => {
  for (const batch of [-1, 2 ** 50]) {
    const crooked = edited(({ network, update_plan }) => {
      network.layers[0].sizes.n = network.expressions.push(["constant", batch]) - 1;
      delete update_plan[0].updates.n;
    });
    assert.throws(() => crooked.explain({ height: 9, width: 9 }), { code: "invalid_size", path: "conv0" });
  }
});
