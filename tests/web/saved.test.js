// Saved sessions in the inspector.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { savedPath } from "../js/support.js";
import { fieldText, hand, pageTests, textOf, title } from "./page.js";

const test = pageTests();

test("a dropped session shows its plan, or else its model, and a damaged one is refused", async (page) => {
  const tuned = readFileSync(savedPath("tuned"));
  await hand(page, "drop", [...tuned], "tuned.anyshape");
  assert.equal(await title(page), "tuned.anyshape");
  assert.match(await page.locator(".plan-bar").innerText(), /Tuned on/);
  assert.match(await textOf(page, "Candidates"), /s wins/);

  const untuned = readFileSync(savedPath("untuned", { hasPlan: false, precision: "f16" }));
  await hand(page, "drop", [...untuned], "untuned.anyshape");
  assert.match(await page.locator(".plan-bar").innerText(), /untuned.anyshape\s+Not tuned/);
  assert.equal(await fieldText(page, "Precision"), "f16");

  await hand(page, "drop", [...tuned.subarray(0, -1)], "cut.anyshape");
  assert.match(await page.getByRole("alert").innerText(), /cut.anyshape was not opened.*damaged/s);
  assert.equal(await title(page), "untuned.anyshape");
});
