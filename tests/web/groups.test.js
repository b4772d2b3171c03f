// The bucket map.
import assert from "node:assert/strict";
import { file, modelBytes, planText } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { anyshape, plan, planPath, TEXT, trace, tracePath, untunedPlan } from "./fixtures.js";
import { card, isWithin, pageTests, rowsOf, selectedCell, setSizes, textOf } from "./page.js";

const test = pageTests([planPath]);

test("the map marks states, carries a trace, and opens a group's candidates", async (page) => {
  const holed = JSON.parse(TEXT);
  holed.devices[0].tunings = holed.devices[0].tunings.filter(({ group_id }) => group_id !== 1);
  await showTab(page, "Groups");
  await pick(page, file("holed.json", holed), tracePath);
  const count = (selector) => card(page, "Bucket map").locator(`[role=option] ${selector}`).count();
  assert.deepEqual(
    [await count(".tuned"), await count(".untuned"), await count(".unreachable"), await count(".open")],
    [8, 1, 7, 7],
  );
  const { group_calls, outside_calls } = plan.coverage(trace);
  assert.match(await page.locator("#group-5").textContent(), new RegExp(`${group_calls[5]} calls`));
  assert.match(await textOf(page, "Bucket map"), new RegExp(`${outside_calls} are outside the ranges`));

  const failing = holed.devices[0].tunings.find(({ candidates }) =>
    candidates.some((row) => row.length === 3),
  );
  await page
    .getByLabel("Layer", { exact: true })
    .selectOption({ label: `#${failing.layer} conv${failing.layer}` });
  await page.locator(`#group-${failing.group_id}`).click();
  const { candidates } = plan.candidates(failing.layer, failing.group_id);
  const text = await textOf(page, "Candidates");
  const winner = candidates.find(({ wins }) => wins);
  assert.equal(await page.locator(".candidate").count(), candidates.length);
  assert.ok((await page.locator(".candidate").first().textContent()).startsWith(`${winner.label}\n`));
  assert.match(text, /wins .*\+[\d.]+% slower .*failed: a made-up failure/);
  assert.equal(
    await card(page, "Roofline").locator("circle").count(),
    candidates.filter(({ us }) => us).length,
  );
  await page.locator("#group-15").click();
  assert.match(await textOf(page, "Candidates"), /No size within the plan's ranges/);
});

test("one feature makes a strip, and three make slices", async (page) => {
  const ranges = { height: { min: 8, max: 64 }, width: { min: 8, max: 64 } };
  await showTab(page, "Groups");
  await pick(
    page,
    file(
      "strip.json",
      anyshape
        .open(modelBytes())
        .plan({ ranges, buckets: { height: [16, 32] } })
        .text(),
    ),
  );
  assert.equal(await page.locator("g[role=option]").count(), 3);

  const model = anyshape.open(modelBytes("batch"));
  const buckets = { height: [16, 32], width: [32], batch: [2, 4] };
  const sliced = model.plan({ ranges: { ...ranges, batch: { min: 1, max: 4 } }, buckets });
  await pick(page, file("sliced.json", sliced.text()));
  await setSizes(page, { batch: 1, height: 20, width: 20 });
  assert.equal(await page.locator("g[role=option]").count(), 6);
  await page.getByLabel("Slice of batch").selectOption({ label: "≤ 4" });
  await settled(page);
  assert.equal(await selectedCell(page), `group-${sliced.groupOf([20, 20, 4]).group_id}`);
});

test("the map shows speed against cuDNN, in blue and orange", async (page) => {
  const raced = JSON.parse(planText({ layers: 1, bounds: 2, candidates: 1 }));
  const [{ variants, tunings }] = raced.devices;
  const variant_id = variants.length;
  variants.push({ ...variants[0], variant_id, extra_compile_kwargs: { family: "cudnn" } });
  for (const [index, ratio] of [3, 0.5].entries()) {
    const [[, policy_id, us]] = tunings[index].candidates;
    tunings[index].candidates.push([variant_id, policy_id, ratio * us, 0, ratio * us]);
    tunings[index].winner = ratio < 1 ? { variant_id, policy_id } : tunings[index].winner;
  }
  await showTab(page, "Groups");
  await pick(page, file("raced.json", raced));
  await page.getByLabel("Colour").selectOption({ label: "Speed against cuDNN" });
  assert.match(await textOf(page, "Bucket map"), /3\.00× .*0\.50×/);
  const blueness = (id) =>
    page.locator(`#group-${id} .cell`).evaluate((cell) => {
      const [red, , blue] = getComputedStyle(cell).fill.match(/[\d.]+/g);
      return blue - red;
    });
  assert.ok((await blueness(0)) > 0.15 && (await blueness(1)) < -0.15);
});

test("calls outside the ranges are in no cell, and are counted by axis", async (page) => {
  await showTab(page, "Groups");
  await pick(
    page,
    file("area.json", untunedPlan({ height: [256, 608], width: [320, 640] }, { "height*width": [389120] })),
    file("photos.csv", "height,width\n480,640\n640,480\n640,300\n200,640\n"),
  );
  assert.match(await page.locator("#group-0").textContent(), /\n1 call(?!s).*25\.0% of calls/s);
  const text = await textOf(page, "Bucket map");
  assert.match(text, /In no cell: 75\.0% of calls/);
  assert.match(
    text,
    /height below 256: 1 call, 25\.0% height above 608: 2 calls, 50\.0% width below 320: 1 call/,
  );
  assert.deepEqual((await rowsOf(page, "Groups"))[0].slice(-2), ["1", "3"]);
});

test("a trace without the plan's batch takes it from the call", async (page) => {
  const ranges = { batch: [1, 8], height: [8, 64], width: [8, 64] };
  await showTab(page, "Groups");
  await pick(
    page,
    file("batched.json", untunedPlan(ranges, { "batch*height*width": [500, 32768] })),
    file("items.csv", "height,width\n10,10\n20,20\n"),
  );
  const calls = async () => (await rowsOf(page, "Groups")).map((row) => row.at(-1));
  await setSizes(page, { batch: 1 });
  assert.deepEqual(await calls(), ["2", "0", "0"]);
  await setSizes(page, { batch: 4 });
  assert.deepEqual(await calls(), ["1", "1", "0"]);
  assert.match(await textOf(page, "Bucket map"), /all count as this call's batch=4/);

  await showTab(page, "Buckets");
  const advice = async () => (await rowsOf(page, "Effect")).find(([name]) => name === "The advisor's").at(-1);
  assert.equal(await advice(), "400, 1600");
  await setSizes(page, { batch: 2 });
  assert.equal(await advice(), "200, 800");
});

test("among 40 buckets the selected one is in sight, in a strip and in a grid", async (page) => {
  const ranges = { height: [8, 400], width: [8, 64] };
  const height = Array.from({ length: 40 }, (_, index) => 10 * (index + 1));
  await showTab(page, "Groups");
  for (const buckets of [{ height }, { height, width: [32] }]) {
    await pick(page, file("many.json", untunedPlan(ranges, buckets)));
    for (const size of [395, 9]) {
      await setSizes(page, { height: size });
      const frame = card(page, "Bucket map").locator(".chart");
      assert.ok(await isWithin(frame.locator("[aria-selected=true]"), frame), `height ${size}`);
    }
  }
});
