// Plans for streams: each layer's look-back, look-ahead and state.
import assert from "node:assert/strict";
import { file, native } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { onnxModel, planPath, runTune, STREAMED_MODEL } from "./fixtures.js";
import {
  card,
  copied,
  exported,
  pageTests,
  reload,
  rowsOf,
  setSizes,
  shownState,
  textOf,
  type,
} from "./page.js";

const test = pageTests([planPath]);
const modelPath = file("speech.onnx", STREAMED_MODEL);

async function streamAlong(page, axis) {
  await page.getByLabel("Stream along").selectOption(axis);
  await page.getByRole("button", { name: "Apply" }).click();
  await settled(page);
}

/** The name, look-back, look-ahead and state of each layer that computes or keeps something. */
async function figuresOf(page) {
  const [, ...lines] = (await exported(page, "Layers", "CSV")).trim().split("\r\n");
  return lines
    .map((line) => line.replaceAll('"', "").split(","))
    .filter((cells) => cells[8] !== "Layout" && (cells[4] || !cells[8].startsWith("State")))
    .map((cells) => cells.slice(1, 5).join(" ").trim());
}

test("a model's stream shows each layer's look-back, look-ahead and state", async (page, open) => {
  await pick(page, modelPath);
  assert.equal(await card(page, "Stream").count(), 0);
  await streamAlong(page, "frames");
  // A state is its columns by their channels, of 4 bytes each, and is held twice.
  assert.deepEqual(await figuresOf(page), [
    `causal 2 0 ${2 * 2 * 8}`,
    "causal 2 0",
    `wide 3 3 ${4 * 4 * 8}`, // also the 3 columns that wait for the sum
    "wide 3 3",
    "y 3 3",
    `y Infinity 3 ${1 * 4 * 8}`,
    "y Infinity 3",
  ]);
  assert.deepEqual((await rowsOf(page, "Layers"))[0].slice(1, 5), ["causal", "2", "0", "32 B"]);
  const { state_bytes } = JSON.parse(native("bin/anyshape", ["info", modelPath, "--json"])).streams[1];
  assert.match(
    await textOf(page, "Stream"),
    new RegExp(
      `Look-back: up to 3 columns, and without bound .* Look-ahead: up to 3 columns State: up to 128 B ` +
        `.*“y” has 1 column for every 1, and looks ahead 3 and back without bound.* state of ${state_bytes} B`,
    ),
  );
  await setSizes(page, { batch: 3 });
  assert.match(await textOf(page, "Stream"), new RegExp(`up to 384 B .* state of ${3 * state_bytes} B`));
  await card(page, "Stream")
    .getByRole("img")
    .click({ position: { x: 3, y: 30 } });
  assert.match(await textOf(page, "Layer"), /#0 causal .*In a stream looks back 2, ahead 0; keeps 96 B/);

  const shown = await shownState(page);
  const reader = await open(await copied(page, "Share"));
  assert.equal(await textOf(reader, "Stream"), await textOf(page, "Stream"));
  await reload(page);
  assert.deepEqual(await shownState(page), shown);
  await streamAlong(page, "");
  assert.equal(await card(page, "Stream").count(), 0);
});

test("an axis that cannot stream names the node, and the plan stays", async (page) => {
  await pick(page, file("pooled.onnx", onnxModel([1, 2, "frames"], {}, [["GlobalMaxPool", ["x"], "y"]])));
  const rows = await rowsOf(page, "Layers");
  await streamAlong(page, "frames");
  assert.match(await page.getByRole("alert").innerText(), /GlobalMaxPool "y": it cannot stream/);
  assert.deepEqual(await rowsOf(page, "Layers"), rows);
});

test("the copied command tunes for streams, and its plan has the model's figures", async (page) => {
  await pick(page, modelPath);
  await page.getByLabel("Least frames").fill("1");
  await page.getByLabel("Most frames").fill("8");
  await streamAlong(page, "frames");
  const figures = await figuresOf(page);
  await pick(page, file("chunks.csv", "frames\n2\n3\n8\n"));
  await type(page, "Bounds", "8");
  assert.doesNotMatch(await page.locator("main").innerText(), /stream_/);
  const tunedPath = runTune(await copied(page, "Copy"));
  await pick(page, tunedPath);
  await showTab(page, "Layers");
  assert.match(await textOf(page, "Call"), /stream_ends .* Layers, as timed/);
  assert.deepEqual(await figuresOf(page), figures);
  await showTab(page, "Graph");
  const drawing = await exported(page, "Graph", "SVG");
  assert.match(drawing, />State of Conv</);
  assert.doesNotMatch(drawing, /stream_state/);
});
