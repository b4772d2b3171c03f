// A call in the inspector: its size, the size before, and its layers.
import assert from "node:assert/strict";
import { command, file, planText } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { anyshape, onnxModel, plan, planPath, TEXT } from "./fixtures.js";
import { pageTests, rowsOf, setSizes, textOf, type } from "./page.js";

const test = pageTests([planPath]);

test("layers sort, filter, scroll and select", async (page) => {
  await setSizes(page, { height: 300, width: 100 });
  const { layers } = plan.explain({ height: 300, width: 100 });
  const slowestFirst = layers.toSorted((a, b) => b.us - a.us);
  await page.getByRole("button", { name: "Time", exact: true }).click();
  const [first] = await rowsOf(page, "Layers");
  const [slowest] = slowestFirst;
  const output = slowest.operands.find(({ written }) => written).dims.join("×");
  const grids = slowest.launches.map(({ grid }) => grid).join(", ");
  assert.deepEqual(
    [first[1], ...first.slice(3, 8)],
    [
      slowest.name,
      `${(100 * slowest.share).toFixed(1)}%`,
      slowest.fused || slowest.op,
      output,
      slowest.label,
      grids,
    ],
  );

  await page.getByRole("grid", { name: "Layers" }).press("End");
  assert.match(await textOf(page, "Layer"), new RegExp(`^Layer #\\d+ ${slowestFirst.at(-1).name} `));
  assert.equal((await rowsOf(page, "Layers")).at(-1)[1], slowestFirst.at(-1).name);
  await type(page, "Filter layers", "CONV17");
  assert.deepEqual(
    (await rowsOf(page, "Layers")).map((row) => row[1]),
    ["conv17"],
  );
  await page.getByRole("gridcell", { name: "conv17" }).click();
  assert.match(await textOf(page, "Candidates"), /conv17 in group/);
});

test("a typed or dragged size shows its group, arena and patches", async (page) => {
  await pick(page, file("one.json", planText({ layers: 1, bounds: 3 })));
  await setSizes(page, { height: 200, width: 40 });
  await page.getByLabel("width", { exact: true }).fill("");
  await page.getByLabel("width", { exact: true }).pressSequentially("123");
  assert.match(
    await textOf(page, "From the size before"),
    /From batch=2 height=200 width=40 To batch=2 height=200 width=123 Patch and replay .*Node 0 .* w 40 → 123/,
  );

  await pick(page, file("again.json", TEXT));
  await setSizes(page, { height: 20, width: 40 });
  const { x, y, width, height } = await page.getByLabel("Drag height").boundingBox();
  await page.mouse.move(x + 15, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width - 20, y + height / 2, { steps: 5 });
  const dragged = Number(await page.getByLabel("height", { exact: true }).inputValue());
  assert.ok(dragged > 450);
  const expected = plan.explain({ height: dragged, width: 40 }, { from: { height: 20 } });
  const text = await textOf(page, "Call");
  assert.ok(text.includes(`Group ${expected.group_id} ${expected.group_label}`), text);
  const [, amount, unit] = text.match(/Arena ([\d.,]+) (\w)/);
  const bytes = Number(amount.replace(",", "")) * 1024 ** "BKMG".indexOf(unit);
  assert.ok(Math.abs(bytes / expected.arena_bytes - 1) < 0.01);
  const action = { patch: `${expected.from.patches.length} of`, switch: "Switch graphs" }[
    expected.from.action
  ];
  assert.match(await textOf(page, "From the size before"), new RegExp(`height=20 .*${action}`));
  await page.mouse.up();
  await setSizes(page, { height: 3000 });
  assert.match(await textOf(page, "From the size before"), /Rebuild/);
});

test("a long list of changes is folded, and unfolds whole", async (page) => {
  // Without padding, each convolution has sizes of its own.
  const names = ["x", "a", "b", "c", "d", "e", "y"];
  const nodes = names.slice(1).map((name, index) => ["Conv", [names[index], "w"], name]);
  const model = anyshape.open(onnxModel([1, 8, "height", "width"], { w: [8, 8, 3, 3] }, nodes));
  const shrinking = model.plan({ ranges: { height: { min: 64, max: 512 }, width: { min: 64, max: 512 } } });
  await pick(page, file("shrinking.json", shrinking.text()));
  await setSizes(page, { "height before": 300, "width before": 100, height: 301, width: 101 });
  const from = { height: 300, width: 100 };
  const { patches } = shrinking.explain({ height: 301, width: 101 }, { from }).from;
  const count = patches.flatMap(({ changes }) => changes).length;
  const listed = page.locator(".patches li > div");
  const folded = await listed.count();
  await page.getByRole("button", { name: `${count - folded} more changes` }).click();
  await settled(page);
  assert.equal(await listed.count(), count);
  await page.getByRole("button", { name: "Fewer changes" }).click();
  await settled(page);
  assert.equal(await listed.count(), folded);
});

test("a layer's whole number shows, and the end of its long name", async (page) => {
  const path = "/model/encoder/feature_extractor/conv_layers";
  await pick(page, file("long.json", planText({ layers: 101 }).replaceAll(/"conv(\d+)"/g, `"${path}.$1"`)));
  await page.getByRole("grid", { name: "Layers" }).press("End");
  assert.deepEqual((await rowsOf(page, "Layers")).at(-1).slice(0, 2), ["100", `${path}.100`]);
  const overhangs = await page.getByRole("row", { selected: true }).evaluate(({ cells }) =>
    [cells[0], cells[1]].map((cell) => {
      const range = new Range();
      range.selectNodeContents(cell);
      const [text, box] = [range.getBoundingClientRect(), cell.getBoundingClientRect()];
      return { start: text.left < box.left, end: text.right > box.right - 7 };
    }),
  );
  assert.deepEqual(overhangs, [
    { start: false, end: false },
    { start: true, end: false },
  ]);
});

test("a size typed axis by axis is compared with the whole size before", async (page) => {
  await setSizes(page, { height: 480, width: 500 });
  await setSizes(page, { height: 720, width: 540 });
  const { from } = plan.explain({ height: 720, width: 540 }, { from: { height: 480, width: 500 } });
  assert.equal(from.action, "rebuild");
  assert.match(
    await textOf(page, "From the size before"),
    /From batch=2 height=480 width=500 To batch=2 height=720 width=540 Rebuild/,
  );
});

test("a size before that the user sets stays until it is unpinned", async (page) => {
  await setSizes(page, { "height before": 30, "width before": 31, height: 40, width: 41 });
  await setSizes(page, { height: 50 });
  assert.match(
    await textOf(page, "From the size before"),
    /From batch=2 height=30 width=31 To batch=2 height=50 width=41/,
  );
  await page.getByLabel("Pin").uncheck();
  await setSizes(page, { height: 60 });
  assert.match(
    await textOf(page, "From the size before"),
    /From batch=2 height=50 width=41 To batch=2 height=60 width=41/,
  );
});

test("a field that is emptied stays empty when the page is drawn again", async (page) => {
  await setSizes(page, { height: 300 });
  const field = page.getByLabel("height", { exact: true });
  for (const key of ["End", "Backspace", "Backspace", "Backspace"]) {
    await field.press(key);
  }
  // As a late answer from the core would.
  await page.getByLabel("Drag width").evaluate((slider) => {
    slider.value = 77;
    slider.dispatchEvent(new Event("input"));
  });
  assert.match(await textOf(page, "Layers"), /width=77/);
  assert.equal(await field.inputValue(), "");
  await field.pressSequentially("400");
  assert.match(await textOf(page, "Layers"), /at batch=2 height=400 /);
});

test("outside the ranges no candidate is said to win, and the kernel that runs is named", async (page) => {
  await pick(page, file("narrow.json", TEXT.replace('"max": 512', '"max": 500')));
  await setSizes(page, { height: 500, width: 100 });
  assert.match(await textOf(page, "Candidates"), /wins/);
  await setSizes(page, { height: 505 });
  const text = await textOf(page, "Candidates");
  assert.doesNotMatch(text, /wins/);
  const kernel = (await textOf(page, "Layer")).match(/Kernel (.*) Launches/)[1];
  assert.ok(text.includes(`outside the plan's ranges. What runs is ${kernel}.`), text);
});

test("a floor above the measured time is explained", async (page) => {
  const slowed = (bytes_per_us) => {
    const json = JSON.parse(TEXT);
    Object.assign(json.devices[0].target, { bytes_per_us, cache_bytes: 2 ** 30 });
    json.devices[0].target.flops_per_us = { f32: 1e9, tf32: 1e9, f16: 1e9, bf16: 1e9 };
    return file("rates.json", json);
  };
  await pick(page, slowed(1e9));
  assert.match(await textOf(page, "Roofline"), /% of the best time$/);
  await pick(page, slowed(10));
  assert.match(await textOf(page, "Roofline"), /\d{3}\.\d% of the best time .* fit in the 1 GiB cache/);
});

test("a call shows its stages, and the layers of the variant that it takes", async (page) => {
  const bytes = onnxModel(["n"], {}, [
    ["NonZero", ["x"], "places"],
    ["Gather", ["x", "places"], "row"],
    ["Squeeze", ["row"], "kept"],
    ["Neg", ["kept"], "y"],
  ]);
  const staged = anyshape.open(bytes, "staged.onnx").plan({ ranges: { n: { min: 1, max: 90 } } });
  const path = file("staged.plan.json", staged.text());
  assert.match(
    command(["explain", path, "n=50", "size_1=1"]).stdout,
    /takes variant 1 .*runs in 2 stages.*\nstage 0 in group \d+ replays .*the host waits, and reads size_1\n\nstage 1 /s,
  );
  await pick(page, path);
  for (const [size_1, variant] of [
    [7, 0],
    [1, 1],
  ]) {
    await setSizes(page, { n: 50, size_1 });
    const { layers, stages } = staged.explain({ n: 50, size_1 });
    const facts = await textOf(page, "Call");
    assert.match(facts, new RegExp(`Variant\\s*${variant}, of 0 to 1`));
    assert.match(facts, /Stage 0\s*a graph of \d+ nodes, group \d+,\s*then the host reads size_1/);
    assert.doesNotMatch(facts, /nearest/);
    assert.deepEqual(
      (await rowsOf(page, "Layers")).map((row) => [row[1], row[2]]),
      layers.map(({ name }, index) => [name, index < stages[1].first_layer ? "0" : "1"]),
    );
  }
  for (const tab of ["Graph", "Groups"]) {
    await showTab(page, tab);
    assert.match(await textOf(page, "Call"), /Variant\s*1/);
  }
});
