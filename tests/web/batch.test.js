// Ragged calls in the inspector, and a model that cannot run.
import assert from "node:assert/strict";
import { command, file } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { anyshape, onnxModel, planPath, residualModel, TRACE, tracePath } from "./fixtures.js";
import {
  card,
  copied,
  fieldText,
  pageTests,
  reload,
  setSizes,
  shownState,
  textOf,
  title,
  travel,
  type,
} from "./page.js";

const MODEL = residualModel(2);
const RANGES = { height: { min: 8, max: 600 }, width: { min: 8, max: 400 }, item_count: { min: 1, max: 16 } };
const plan = anyshape.open(MODEL, "blocks.onnx").plan({ ranges: RANGES });
const batchesPath = file("batches.plan.json", plan.text());
const test = pageTests([planPath]);
const LIST = "Sizes of the items";

async function openList(page) {
  await pick(page, batchesPath);
  await page.getByLabel("Items", { exact: true }).selectOption("a list");
}

test("a list of items shows its group, its arena and the work that padding would waste", async (page) => {
  await openList(page);
  await page.getByLabel(LIST).fill("102x52, 12 × 12\n52x202");
  const items = [
    [102, 52],
    [12, 12],
    [52, 202],
  ].map(([height, width]) => ({ height, width }));
  const { group_id, batch } = plan.explain({}, { items });
  // Every layer has the stem's pixels, which are 2 fewer each way.
  const waste = 1 - (100 * 50 + 10 * 10 + 50 * 200) / (3 * 100 * 200);
  assert.equal((1 - batch.flops / batch.padded_flops).toFixed(6), waste.toFixed(6));
  const text = await textOf(page, "Call");
  assert.match(text, new RegExp(`Batch 3 items, total size 15,952 Group ${group_id} .* Arena [\\d.]+ MiB`));
  assert.match(text, /would waste 74.8% of the arithmetic/);
  const words = items.flatMap(({ height, width }) => ["--item", `height=${height},width=${width}`]);
  assert.match(
    command(["explain", batchesPath, ...words]).stdout,
    new RegExp(`3.97 times the arithmetic[^]*group ${group_id}:`),
  );

  const before = await shownState(page);
  await reload(page);
  assert.deepEqual(await shownState(page), before);
  for (const [list, fault] of [
    ["40x40, 50", /"50" is no size: write height x width/],
    ["40x40, 1,024x50", /"1,024" is ambiguous/],
    ["40x40, 2x40", /item 1: .*height=2/],
    ["", /1 to 1024 items/],
  ]) {
    await page.getByLabel(LIST).fill(list);
    assert.match(await textOf(page, "Call"), fault);
  }
});

test("items are drawn from the trace, or are all alike", async (page) => {
  await openList(page);
  const draw = page.getByRole("button", { name: "Draw 16 from the trace" });
  assert(await draw.isDisabled());
  await pick(page, tracePath);
  await showTab(page, "Groups");
  assert.match(await textOf(page, "Bucket map"), /Of the trace's 25 calls, 0 are outside/);
  await draw.click();
  await settled(page);
  const drawn = (await fieldText(page, LIST)).split(", ");
  assert.equal(drawn.length, 16);
  assert(new Set(drawn).size > 8 && drawn.every((item) => TRACE.includes(`\n${item.replace("x", ",")}\n`)));

  await page.getByLabel("Items", { exact: true }).selectOption("all alike");
  await setSizes(page, { height: 20, width: 30, item_count: 5 });
  const text = await textOf(page, "Call");
  assert.match(text, /Batch 5 items, total size 3,000/);
  assert.doesNotMatch(text, /would waste/);
  await page.getByLabel("Items", { exact: true }).selectOption("a list");
  assert.equal(await fieldText(page, LIST), drawn.join(", "));
});

test("a model is planned for batches by giving the most items", async (page) => {
  await pick(page, file("blocks.onnx", MODEL));
  await type(page, "Items a batch", 8);
  assert.match(await textOf(page, "Call"), /item_count 1–8/);
  await type(page, "Items a batch", "");
  assert.doesNotMatch(await textOf(page, "Call"), /item_count/);
});

test("a model that cannot run opens with each unsupported node marked", async (page, open) => {
  const model = onnxModel([1, 3, "height", "width"], { w: [8, 3, 3, 3] }, [
    ["Add", ["odd", "rare"], "y"],
    ["Conv", ["x", "w"], "first"],
    ["Frobnicate", ["first"], "odd"],
    ["Relu", ["first"], "bent"],
    ["Twiddle<b>", ["bent"], "rare"],
  ]);
  const path = file("odd.onnx", model);
  await pick(page, path);
  const nodes = card(page, "Graph").getByRole("option");
  const marked = () => nodes.filter({ hasText: "unsupported" }).locator("title").allTextContents();
  await nodes.first().waitFor();
  assert.equal(await title(page), "odd.onnx");
  assert.equal(await nodes.count(), 5);
  assert.deepEqual(
    (await marked()).map((text) => text.split("\n", 2).join(" ")),
    ["#1 odd Frobnicate", "#3 rare Twiddle<b>"],
  );
  await card(page, "Unsupported").getByRole("button", { name: "#3 rare" }).click();
  await reload(page);
  assert.equal(await page.locator("g[aria-selected=true]").getAttribute("id"), "node-3");

  const reader = await open(await copied(page, "Share"));
  assert.match(await reader.locator("main").innerText(), /This link needs odd.onnx/);
  await pick(reader, path);
  assert.equal(await title(reader), "odd.onnx");

  await page.getByRole("button", { name: "Close", exact: true }).click();
  assert.equal(await title(page), "chain.plan.json");
  await travel(page, -1);
  assert.equal(await title(page), "odd.onnx");
});
