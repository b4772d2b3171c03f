// The speed of the inspector in Chromium. `node tests/bench/tools/inspector.js`, after `./dev build`.
import assert from "node:assert/strict";
import { cpus } from "node:os";
import { load } from "anyshape";
import { table } from "../../../js/dist/cli/format.js";
import { file, planText, seeded } from "../../js/support.js";
import { launch, serve, settled, showTab, visit } from "../../web/browser.js";
import { residualModel } from "../../web/fixtures.js";

const OPENINGS = 7;
const SIZES = 60;
const GRAPH_BLOCKS = 1000;
const GRAPH_MOVES = 60;
const TRACE_ROWS = 2e6;

const text = planText({ layers: 500, bounds: 8, candidates: 5 });
const plan = (await load()).openPlan(text);
const { between } = seeded(1);
const rows = [["what", "median", "worst", "target"]];

function record(name, times, target = "") {
  const sorted = times.toSorted((a, b) => a - b);
  rows.push([
    name,
    ...[sorted[sorted.length >> 1], sorted.at(-1)].map((ms) => `${ms.toFixed(0)} ms`),
    target,
  ]);
}

/** In the page: the time from the next `event` until every text is there, and the frame with them is drawn. */
function watch([event, texts]) {
  window.watched = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`the page never showed ${texts}`)), 30_000);
    const begin = () => {
      const start = performance.now();
      const observer = new MutationObserver(() => {
        const shown = document.body.textContent;
        if (texts.every((text) => shown.includes(text))) {
          observer.disconnect();
          // A task that is posted from a frame's callback runs after that frame's layout and paint.
          requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
        }
      });
      observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    };
    addEventListener(event, begin, { capture: true, once: true });
  });
}

async function timed(page, event, texts, act) {
  await page.evaluate(watch, [event, texts]);
  await act();
  const ms = await page.evaluate(() => window.watched);
  await settled(page);
  return ms;
}

const pickTimed = (page, path, texts) =>
  timed(page, "change", texts, () => page.locator(".top input[type=file]").setInputFiles(path));

/**
 * In the page, as the driver would compete with it for a core: the time of each move of a slider. The pauses
 * differ, so that the moves fall anywhere between two frames.
 */
async function slide(slider, moves) {
  const times = [];
  for (const { height, texts, pauseMs } of moves) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    window.watch(["input", texts]);
    slider.value = height;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    slider.dispatchEvent(new Event("change", { bubbles: true }));
    times.push(await window.watched);
  }
  return times;
}

/** Each change goes to another group, and is done when that group's facts and candidates show. */
async function benchSizes(page, tab) {
  await showTab(page, tab);
  const width = Number(await page.getByLabel("width", { exact: true }).inputValue());
  const moves = Array.from({ length: SIZES }, (_, round) => {
    const height = round % 2 ? between(4, 250) : between(400, 512);
    const { group_id, group_label } = plan.explain({ height, width });
    const texts = [
      `Group ${group_id}${group_label.split(",")[0]}`,
      tab === "Graph" ? `×${height}×` : `in group ${group_id}SVG`,
    ];
    return { height, texts, pauseMs: between(100, 150) };
  });
  await page.evaluate(`void (window.watch = ${watch})`);
  const times = await page.getByLabel("Drag height").evaluate(slide, moves);
  record(`a change of size, in the ${tab} view`, times, "50 ms");
}

/** In the page: the time from each turn of the wheel until its frame is drawn. */
async function turnWheel(canvas, [count, ctrlKey, deltaY]) {
  const times = [];
  for (let turn = 0; turn < count; turn++) {
    const start = performance.now();
    const { x: clientX, y: clientY } = canvas.getBoundingClientRect();
    const options = { deltaY, ctrlKey, clientX, clientY, bubbles: true, cancelable: true, view: window };
    canvas.dispatchEvent(new WheelEvent("wheel", options));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - start);
  }
  return times;
}

async function benchGraph(page) {
  await showTab(page, "Layers");
  await pickTimed(page, file("deep.onnx", residualModel(GRAPH_BLOCKS)), ["deep.onnx", "Launches"]);
  const layout = await timed(page, "click", [" f32#"], () =>
    page.getByRole("tab", { name: "Graph" }).click(),
  );
  record(`the graph of ${2 * GRAPH_BLOCKS} layers, until it shows`, [layout]);
  const canvas = page.getByRole("listbox", { name: "Network" });
  record("a frame as it scrolls", await canvas.evaluate(turnWheel, [GRAPH_MOVES, false, 120]));
  record("a frame as it zooms out to the whole", await canvas.evaluate(turnWheel, [GRAPH_MOVES, true, 7]));
}

async function benchTrace(page) {
  await showTab(page, "Buckets");
  const lines = Array.from({ length: TRACE_ROWS }, () => `${between(4, 512)},${between(4, 512)}\n`);
  const path = file("long.csv", `height,width\n${lines.join("")}`);
  await page.evaluate(() => {
    window.frameTimes = [];
    const tick = () => window.frameTimes.push(performance.now()) && requestAnimationFrame(tick);
    tick();
  });
  record(`a trace of ${TRACE_ROWS} rows, until its advice shows`, [
    await pickTimed(page, path, ["Powers of two"]),
  ]);
  const frames = await page.evaluate(() => window.frameTimes);
  record(
    "from frame to frame meanwhile",
    frames.slice(1).map((time, index) => time - frames[index]),
  );
}

const browser = await launch();
const server = await serve();
try {
  const path = file("large.json", text);
  const openings = [];
  let visited;
  for (let round = 0; round < OPENINGS; round++) {
    await visited?.close();
    visited = await visit(browser, server.url);
    openings.push(await pickTimed(visited.page, path, ["500 layers", "Candidates#"]));
  }
  record(
    `open ${(text.length / 1e6).toFixed(1)} MB, 500 layers by 64 groups, in a new page`,
    openings,
    "1000 ms",
  );
  await benchSizes(visited.page, "Layers");
  await benchSizes(visited.page, "Groups");
  await benchSizes(visited.page, "Graph");
  await benchTrace(visited.page);
  await benchGraph(visited.page);
  assert.deepEqual(visited.problems, []);
  console.log(`${cpus()[0].model}, Chromium ${browser.version()}\n${table(rows).join("\n")}`);
} finally {
  server.stop();
  await browser.close();
}
