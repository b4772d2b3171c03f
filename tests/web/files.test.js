// Opening files in the inspector, sound and broken.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { file, modelBytes, payload, planText, ROOT } from "../js/support.js";
import { pick, settled } from "./browser.js";
import { onnxModel, planPath, residualModel, TEXT, TRACE, tracePath } from "./fixtures.js";
import {
  exported,
  fieldText,
  hand,
  pageTests,
  rowsOf,
  setSizes,
  shownState,
  textOf,
  title,
  type,
} from "./page.js";

const test = pageTests([planPath]);

test("on a static host, in a folder, it opens each example, and says what that was tuned on", async (_page, open, context) => {
  const folder = join(ROOT, "js/dist/web");
  const names = readdirSync(folder, { recursive: true }).filter((name) => extname(name));
  const types = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
  };
  const host = createServer((request, response) => {
    const name = names.find((name) => request.url === `/some/folder/${name}`);
    response.writeHead(name ? 200 : 404, { "Content-Type": types[extname(request.url)] ?? "text/plain" });
    response.end(name && readFileSync(join(folder, name)));
  });
  context.after(() => host.close().closeAllConnections());
  await once(host.listen(0, "127.0.0.1"), "listening");
  const page = await open(`http://127.0.0.1:${host.address().port}/some/folder/index.html`);
  assert.match(await page.locator(".plan-bar").innerText(), /Tuned on .*synthetic trace/s);
  for (const name of readdirSync(join(ROOT, "web/examples"))) {
    await page.getByLabel("Examples").selectOption(name);
    await settled(page);
    assert.equal(await title(page), name);
    const [device] = JSON.parse(readFileSync(join(ROOT, "web/examples", name))).devices;
    assert.ok((await page.locator(".plan-bar").innerText()).includes(`Tuned on ${device.name}`));
    assert.match(await textOf(page, "Call"), /Layers, as timed/);
    assert.match(await textOf(page, "Candidates"), /[µm]s wins/);
  }
});

test("files are dropped, picked or pasted, and known by their content", async (page) => {
  assert.equal(await title(page), "chain.plan.json");
  await hand(page, "drop", planText({ layers: 3 }));
  assert.equal(await title(page), "dropped.json");
  assert.equal((await rowsOf(page, "Layers")).length, 3);
  await hand(page, "paste", TRACE);
  assert.match(await page.locator(".plan-bar").innerText(), /pasted text · 400 calls/);
  await hand(page, "paste", JSON.stringify(payload([["primary_axis", ["x"], [8, 32]]])));
  assert.deepEqual(
    (await rowsOf(page, "Representatives")).map((row) => row[1]),
    ["8", "32", "64"],
  );

  await pick(page, file("model.onnx", modelBytes()));
  assert.match(await page.locator(".plan-bar").innerText(), /model.onnx\s+Not tuned/);
  await page.getByLabel("Least height").fill("3");
  await type(page, "Most height", 77);
  assert.match(await textOf(page, "Call"), /height 3–77/);
  await setSizes(page, { height: 50, width: 70 });
  assert.match(await textOf(page, "Layers"), /stem .* Conv\+Relu 1×48×68×8/);
  await setSizes(page, { height: 1 });
  assert.match(await textOf(page, "Call"), /Showing height=3 width=70, the nearest that the network accepts/);
});

test("a broken file gives its place, and leaves the open plan as it was", async (page) => {
  await setSizes(page, { height: 99 });
  const shown = await page.locator("main").innerText();
  const cases = [
    [TEXT.replace('"version": 1,', '"version": 1,,'), /line 3, column 16/],
    [TEXT.replace('"min": 4', '"min": "4"'), /line 6, column \d+, at \/ranges\/height\/min/],
    [TEXT.slice(0, 5000), /line \d+/],
    [modelBytes().slice(0, 100), /byte/],
    ["", /\w+/],
  ];
  for (const [index, [content, place]] of cases.entries()) {
    await pick(page, file(`broken${index}`, content));
    assert.match(
      await page.getByRole("alert").innerText(),
      new RegExp(`broken${index} was not opened.*${place.source}`, "s"),
    );
    assert.equal(await page.locator("main").innerText(), shown);
  }
  await setSizes(page, { height: 500 });
  assert.match(await textOf(page, "Layers"), /height=500/);
});

test("markup in a name stays text, and so does a formula", async (page) => {
  const markup = "<img src=x onerror=alert(1)>";
  const named = planText({ layers: 3, device: markup })
    .replaceAll('"conv0"', JSON.stringify(markup))
    .replaceAll('"conv1"', JSON.stringify('=SUM(A1,"x")'))
    .replaceAll('"conv2"', '" @cmd"');
  await pick(page, file("<b>.json", named));
  assert.equal(await title(page), "<b>.json");
  assert.equal((await rowsOf(page, "Layers"))[0][1], markup);
  assert.equal(await page.locator("main img, main b").count(), 0);
  assert.match(await exported(page, "Layers", "CSV"), /\n1,"'=SUM\(A1,""x""\)",.*\n2,"' @cmd",/s);
  assert.doesNotMatch(await exported(page, "Where the time goes", "SVG"), /<img/);
});

test("a trace with a bad cell gives its line, and leaves the good one open", async (page) => {
  await pick(page, tracePath);
  const shown = await shownState(page);
  await pick(page, file("typo.csv", "height,width\n10,20\n30,4O\n"));
  assert.match(await page.getByRole("alert").innerText(), /typo.csv was not opened.*line 3: width is "4O"/s);
  assert.deepEqual(await shownState(page), shown);

  await pick(page, file("other.csv", "frames,tokens\n10,20\n30,4O\n"));
  assert.match(await textOf(page, "Calls by size"), /line 3: tokens is "4O".* left out/);
});

test("a model opens beside its weights, and no binary data is quoted", async (page) => {
  const weights = new Uint8Array(
    Float32Array.from({ length: 999 }, (_, index) => Math.sin(index + 1)).buffer,
  );
  await pick(page, file("big.onnx.data", weights), file("big.onnx", modelBytes()));
  assert.equal(await title(page), "big.onnx");
  assert.equal(await page.getByRole("alert").count(), 0);
  assert.match(await page.getByRole("status").innerText(), /big.onnx.data holds a model's weights/);

  for (const first of [0x41, 0x7b, 0x08]) {
    await pick(page, file("weights.bin", weights.with(0, first)));
    assert.match(await page.getByRole("alert").innerText(), /^weights.bin was not opened[\n -~]+×$/);
  }
});

const RULED_MODELS = [
  [
    "a window of 2,048 samples",
    ["items", 1, "samples"],
    { w: [2, 1, 2048] },
    "Conv",
    { items: [1, 1], samples: [2048, 32768] },
  ],
  ["exactly 3,000 frames", ["N", "frames"], { w: [3000, 2] }, "MatMul", { N: [1, 1], frames: [3000, 3000] }],
  ["exactly 7 frames", ["tokens", "frames"], { w: [7, 2] }, "MatMul", { tokens: [64, 1024], frames: [7, 7] }],
];

for (const [need, dims, weights, op, ranges] of RULED_MODELS) {
  test(`a model that needs ${need} opens with ranges that it accepts`, async (page) => {
    await pick(page, file("ruled.onnx", onnxModel(dims, weights, [[op, ["x", "w"], "y"]])));
    assert.equal(await title(page), "ruled.onnx");
    for (const [axis, range] of Object.entries(ranges)) {
      const shown = [await fieldText(page, `Least ${axis}`), await fieldText(page, `Most ${axis}`)];
      assert.deepEqual(shown.map(Number), range, axis);
    }
    assert.match(await textOf(page, "Layers"), /≈ [\d.]+ .s/);
  });
}

test("applying a model's ranges keeps the typed size and the selected layer", async (page) => {
  await pick(page, file("blocks.onnx", residualModel(2)));
  await setSizes(page, { height: 333, width: 222 });
  await page.getByRole("gridcell", { name: "first1" }).click();
  await page.getByLabel("Precision").selectOption("f16");
  await type(page, "Most height", 2000);
  assert.match(await textOf(page, "Call"), /height 64–2000/);
  assert.match(await textOf(page, "Layers"), /at height=333 width=222/);
  assert.match(await textOf(page, "Layer"), /first1/);
});
