// Two plans side by side.
import assert from "node:assert/strict";
import { mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { file, planText, scratch } from "../js/support.js";
import { pick, serve } from "./browser.js";
import { anyshape, plan, planPath, TEXT } from "./fixtures.js";
import { exported, pageTests, rowsOf, textOf } from "./page.js";

const test = pageTests([planPath]);

const LATER = planText({ layers: 30, bounds: 3, candidates: 8, seed: 2 });

test("two plans are compared, and swapped", async (page) => {
  const diff = plan.diff(anyshape.openPlan(LATER));
  await pick(page, file("before.json", TEXT), file("after.json", LATER));
  const summary = await textOf(page, "Comparison");
  assert.ok(
    summary.includes(
      `${diff.total_percent.toFixed(1)}% Times compared ${diff.compared} New winners ${diff.changed_winners}`,
    ),
    summary,
  );
  const [header, ...lines] = (await exported(page, "Changes", "CSV")).trim().split("\r\n");
  assert.match(header, /^"index","layer","percent","before_us"/);
  assert.deepEqual(
    lines.map((line) => Number(line.split(",")[2])),
    diff.changes.map(({ percent }) => percent),
  );

  await page.getByRole("button", { name: "Swap" }).click();
  assert.match(await textOf(page, "Comparison"), /Before after.json .* After before.json/);
});

test("two files of one name are told apart, and so are two layers", async (page, open, context) => {
  const paths = Object.entries({ main: TEXT, branch: LATER }).map(([folder, text]) => {
    mkdirSync(join(scratch, folder));
    return file(join(folder, "plan.json"), text.replaceAll(/"conv\d+"/g, '"conv"'));
  });
  const server = await serve(paths);
  context.after(server.stop);
  const served = await open(server.url);
  assert.match(await textOf(served, "Comparison"), /Before main\/plan.json .* After branch\/plan.json/);
  const { changes } = plan.diff(anyshape.openPlan(LATER));
  const rows = (await rowsOf(served, "Changes")).map((row) => row.slice(0, 2));
  assert.deepEqual(
    rows,
    changes
      .slice(0, rows.length)
      .map(({ layer }) => (layer === null ? ["–", "the whole network"] : [`${layer}`, "conv"])),
  );

  utimesSync(paths[0], 0, new Date("2001-06-15"));
  utimesSync(paths[1], 0, new Date("2002-06-15"));
  await pick(page, ...paths);
  assert.match(
    await textOf(page, "Comparison"),
    /Before plan.json changed Jun \d+, 2001.* After plan.json changed Jun \d+, 2002/,
  );
});
