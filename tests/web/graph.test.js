// The network as a graph.
import assert from "node:assert/strict";
import { file } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { onnxModel, plan, planPath, residualModel } from "./fixtures.js";
import { exported, isWithin, pageTests, rowsOf, setSizes, textOf, type } from "./page.js";

const test = pageTests([planPath]);

const canvasOf = (page) => page.getByRole("listbox", { name: "Network" });
const selectedNode = (page) => canvasOf(page).locator("[aria-selected=true]");

/** In the page: the layers that each edge of an exported graph joins, and whether any two nodes overlap. */
function readDrawing(text) {
  const host = document.body.appendChild(document.createElement("div"));
  host.append(new DOMParser().parseFromString(text, "image/svg+xml").documentElement);
  const scene = host.querySelector("[role=option]").parentElement;
  const nodes = [...scene.querySelectorAll(":scope > g")].map((node) => {
    const box = node.querySelector("rect").getBBox();
    const { e = 0, f = 0 } = node.querySelector(":scope > g")?.transform.baseVal[0].matrix ?? {};
    const [name] = node
      .querySelector("title")
      .textContent.replace(/^#\d+ /, "")
      .split(" ");
    return {
      name,
      left: box.x + e,
      top: box.y + f,
      right: box.x + e + box.width,
      bottom: box.y + f + box.height,
    };
  });
  const nameAt = (x, y) =>
    nodes.find((node) => x >= node.left && x <= node.right && y >= node.top && y <= node.bottom)?.name;
  const edges = scene
    .querySelector("path")
    .getAttribute("d")
    .split("M")
    .slice(1)
    .map((path) => {
      const numbers = path
        .split("m")[0]
        .match(/-?[\d.]+/g)
        .map(Number);
      return `${nameAt(...numbers.slice(0, 2))} > ${nameAt(...numbers.slice(-2))}`;
    });
  const overlap = (a, b) =>
    a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  host.remove();
  return { edges, hasOverlap: nodes.some((a) => nodes.some((b) => overlap(a, b))) };
}

for (const blocks of [2, 1000]) {
  test(`a model of ${blocks} residual blocks is drawn with exactly its edges`, async (page) => {
    await showTab(page, "Graph");
    await pick(page, file("blocks.onnx", residualModel(blocks)));
    assert.ok((await canvasOf(page).getByRole("option").count()) < 20, "only what is in sight is drawn");
    const { edges, hasOverlap } = await page.evaluate(readDrawing, await exported(page, "Graph", "SVG"));
    const inputOf = (index) => (index === 0 ? "sum0" : `second${index - 1}`);
    const expected = Array.from({ length: blocks }, (_, index) => [
      `${inputOf(index)} > first${index}`,
      `first${index} > second${index}`,
      `${inputOf(index)} > second${index}`,
    ]);
    // Layers that change the layout are named after their neighbour, and stand at the two ends.
    const inner = edges.filter((edge) => !/> (sum0|y)$/.test(edge));
    assert.deepEqual(
      inner.toSorted(),
      [...expected.flat(), `${inputOf(blocks)} > head`, "sum0 > head"].toSorted(),
    );
    assert.match(edges.join("\n"), /^x > sum0$.*> y$/ms);
    assert.equal(hasOverlap, false);
  });
}

test("nodes show what was fused, and edges their shape and type at the typed size", async (page) => {
  await showTab(page, "Graph");
  await pick(page, file("blocks.onnx", residualModel(2)));
  await page.getByRole("gridcell", { name: "first0" }).click();
  await setSizes(page, { height: 100, width: 70 });
  assert.match(await selectedNode(page).locator("title").textContent(), /first0\nConv\+Relu\n/);
  assert.match(await canvasOf(page).textContent(), /1×98×68×8 f32/);
  await setSizes(page, { width: 80 });
  assert.match(await canvasOf(page).textContent(), /1×98×78×8 f32/);
});

test("edges of bools and integers show their own types", async (page) => {
  const model = onnxModel([1, "frames"], {}, [
    ["IsNaN", ["x"], "missing"],
    ["ArgMax", ["x"], "best"],
    ["Where", ["missing", "best", "best"], "y"],
  ]);
  await showTab(page, "Graph");
  await pick(page, file("typed.onnx", model));
  await setSizes(page, { frames: 70 });
  assert.match(await canvasOf(page).textContent(), /1×70 bool/);
  assert.match(await canvasOf(page).textContent(), /1×70 i64/);
});

test("a slower layer has a stronger colour", async (page) => {
  await showTab(page, "Graph");
  await setSizes(page, { height: 300, width: 100 });
  const times = plan.explain({ height: 300, width: 100 }).layers.map(({ us }) => us);
  const blueOf = async (us) => {
    await type(page, "Search layers", `conv${times.indexOf(us)}`);
    await page.getByRole("gridcell", { name: `conv${times.indexOf(us)}`, exact: true }).click();
    await settled(page);
    return selectedNode(page)
      .locator(".node")
      .evaluate((node) => Number(getComputedStyle(node).fill.match(/[\d.]+/g)[2]));
  };
  assert.ok((await blueOf(Math.max(...times))) < (await blueOf(Math.min(...times))) - 0.1);
});

test("the graph, its search and the table select for each other", async (page) => {
  await showTab(page, "Graph");
  await type(page, "Search layers", "conv27");
  assert.match(await selectedNode(page).textContent(), /conv27/);
  assert.ok(await isWithin(selectedNode(page), canvasOf(page)));
  assert.deepEqual(
    (await rowsOf(page, "Layers")).map((row) => row[1]),
    ["conv27"],
  );
  assert.equal(await canvasOf(page).locator("[role=option]:not(.faded)").count(), 1);

  await page.getByLabel("Search layers").fill("");
  await page.locator("#node-26").click();
  assert.match(await textOf(page, "Layer"), /#26 conv26/);
  assert.match(await page.getByRole("row", { selected: true }).innerText(), /conv26/);
  await page.getByRole("grid", { name: "Layers" }).press("Home");
  await settled(page);
  assert.match(await selectedNode(page).textContent(), /conv0/);
  await canvasOf(page).press("ArrowDown");
  assert.match(await textOf(page, "Layer"), /#1 conv1/);
});

test("it zooms and pans by button, key, wheel and drag", async (page) => {
  await showTab(page, "Graph");
  await type(page, "Search layers", "conv15");
  const after = async (act) => {
    await act();
    await settled(page);
    return selectedNode(page).locator(".node").boundingBox();
  };
  const near = (a, b) => assert.ok(Math.abs(a - b) < 2, `${a} is not ${b}`);
  const start = await after(() => {});
  near((await after(() => page.getByLabel("Zoom in").click())).width, 1.5 * start.width);
  near((await after(() => canvasOf(page).press("-"))).width, start.width);

  const { x, y } = await canvasOf(page).boundingBox();
  await page.mouse.move(x + 10, y + 100);
  await page.mouse.down();
  near((await after(() => page.mouse.move(x + 10, y + 150))).y, start.y + 50);
  await page.mouse.up();
  const wheel = (init) => () =>
    canvasOf(page).dispatchEvent("wheel", { clientX: start.x, clientY: start.y, ...init });
  near((await after(wheel({ deltaY: 50 }))).y, start.y);
  assert.ok((await after(wheel({ deltaY: -100, ctrlKey: true }))).width > 1.2 * start.width);

  await page.getByRole("button", { name: "Fit" }).click();
  await settled(page);
  assert.ok(await isWithin(canvasOf(page).locator(":scope > g"), canvasOf(page)));
  await canvasOf(page).click();
  await settled(page);
  assert.ok(await isWithin(selectedNode(page), canvasOf(page)));
});
