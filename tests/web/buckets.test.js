// Fitting bounds to a trace, and the command that applies them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { file, modelBytes } from "../js/support.js";
import { pick, serve, showTab } from "./browser.js";
import { anyshape, planPath, runTune, trace, tracePath, untunedPlan } from "./fixtures.js";
import { copied, fieldText, pageTests, rowsOf, textOf, title, type } from "./page.js";

const test = pageTests([planPath]);

/** Runs the copied command, and gives the summary of the plan that it wrote. */
async function tuneAsCopied(page) {
  return anyshape.openPlan(readFileSync(runTune(await copied(page, "Copy")))).summary();
}

const rowOf = async (page, wanted) => (await rowsOf(page, "Effect")).find(([name]) => name === wanted);

test("bounds are dragged or advised, and the copied command applies them, round after round", async (page) => {
  await pick(
    page,
    file("tiny.onnx", modelBytes()),
    file("tiny.csv", "height,width\n8,8\n9,8\n20,8\n31,8\n40,8\n"),
  );
  await showTab(page, "Layers");
  for (const [axis, most] of [
    ["height", 32],
    ["width", 8],
  ]) {
    await page.getByLabel(`Least ${axis}`).fill("8");
    await page.getByLabel(`Most ${axis}`).fill(String(most));
  }
  await page.getByRole("button", { name: "Apply" }).click();
  await showTab(page, "Buckets");
  await page.getByLabel("Axis").selectOption("height");
  await type(page, "Count", 2);
  await page.getByRole("button", { name: "Take the advisor's" }).click();
  assert.deepEqual((await rowOf(page, "Yours")).slice(2), ["6", "16.7%", "20", "0", "9, 40"]);

  const handle = page.getByRole("slider", { name: "Bound 1" });
  const [first, second] = [
    await handle.boundingBox(),
    await page.getByRole("slider", { name: "Bound 2" }).boundingBox(),
  ];
  const centre = (box) => box.x + box.width / 2;
  await handle.hover();
  await page.mouse.down();
  await page.mouse.move(
    centre(first) + ((21 - 9) / (40 - 9)) * (centre(second) - centre(first)),
    first.y + 50,
    { steps: 3 },
  );
  await page.mouse.up();
  await handle.press("ArrowLeft");
  assert.deepEqual((await rowOf(page, "Yours")).slice(2), ["6.4", "27.5%", "12", "0", "20, 40"]);

  const { features, ranges } = await tuneAsCopied(page);
  assert.deepEqual([features.map(({ bounds }) => bounds), ranges.height], [[[20, 40]], { min: 8, max: 40 }]);
  await type(page, "Bounds", "30, 40");
  assert.deepEqual((await tuneAsCopied(page)).features[0].bounds, [30, 40]);
});

test("a plan that misses calls gets no score, and its bounds none above the advisor's", async (page) => {
  await pick(
    page,
    file("short.json", untunedPlan({ height: [8, 100], width: [8, 8] }, { height: [100] })),
    file("tall.csv", "height,width\n100,8\n199,8\n200,8\n230,8\n"),
  );
  assert.deepEqual((await rowOf(page, "The plan's")).slice(1, 5), ["75.0%", "–", "–", "–"]);
  assert.match(await textOf(page, "Effect"), /3 with height above 100/);
  assert.equal((await rowOf(page, "The plan's, widened"))[2], "15.3");
  assert.equal((await rowOf(page, "The advisor's"))[2], "15.3");
});

test("with only a trace open, the advice is the command's and nothing comes from the example", async (_page, open, context) => {
  const server = await serve([tracePath]);
  context.after(server.stop);
  const page = await open(server.url);
  const [advice] = trace.advise().axes;
  assert.equal(await title(page), "sizes.csv");
  assert.deepEqual(
    (await rowsOf(page, "Effect")).map((row) => [row[0], row.at(-1)]),
    [
      ["The advisor's", advice.bounds.join(", ")],
      ["Powers of two", advice.powers_of_two.bounds.join(", ")],
    ],
  );
  const options = `--trace sizes.csv --buckets height=${advice.bounds}`;
  assert.match(await copied(page, "Copy"), new RegExp(`^anyshape tune MODEL.onnx ${options} --output \\S+$`));
});

test("the field of bounds, the table and the command agree, even after a mistake", async (page) => {
  await pick(page, tracePath);
  const mistakes = [
    ["100, x", /"x" is no bound/],
    ["0, 5", /"0" is no bound/],
    ["1,024, 2,048", /"1,024" may be one number or several/],
    ["1,024", /"1,024" may be one/],
    ["1,500 2,500", /"1,500" may be one/],
    ["1 024", /"024" is no bound/],
    ["", /at least one bound/],
  ];
  for (const [text, message] of mistakes) {
    await type(page, "Bounds", text);
    assert.match(await page.getByRole("alert").innerText(), message);
    assert.equal(await rowOf(page, "Yours"), undefined);
    assert.ok(await page.getByRole("button", { name: "Copy" }).isDisabled());
  }
  await page.getByRole("button", { name: "Take: Powers of two" }).click();
  const powers = (await rowOf(page, "Powers of two")).at(-1);
  assert.deepEqual([await fieldText(page, "Bounds"), (await rowOf(page, "Yours")).at(-1)], [powers, powers]);

  await type(page, "Bounds", "512,128,256");
  assert.deepEqual(
    [await fieldText(page, "Bounds"), (await rowOf(page, "Yours")).at(-1)],
    ["128, 256, 512", "128, 256, 512"],
  );
  assert.match(await copied(page, "Copy"), /--buckets height=128,256,512 /);
  await type(page, "Count", "two");
  assert.equal(await rowOf(page, "The advisor's"), undefined);
});

test("a model's name stays one word of the command", async (page) => {
  await pick(page, tracePath);
  await type(page, "Model", "my model; (v2).onnx");
  assert.match(await copied(page, "Copy"), /^anyshape tune 'my model; \(v2\).onnx' --/);
});
