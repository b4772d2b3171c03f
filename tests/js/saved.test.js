// Saved sessions in the package and in anyshape-plan.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { load } from "anyshape";
import { command, savedPath } from "./support.js";

const anyshape = await load();
const tuned = savedPath("tuned", { precision: "f16" });
const untuned = savedPath("untuned", { hasPlan: false, precision: "bf16" });

test("a saved session opens as its plan, or as its model in its own precision", () => {
  const bytes = readFileSync(tuned);
  assert.equal(anyshape.open(bytes).text(), readFileSync(`${tuned}.json`, "utf8"));
  assert.equal(anyshape.open(bytes, "", ["model"]).info().precision, "f16");
  assert.equal(anyshape.readNodes(bytes).nodes.length, 2);
  const model = anyshape.open(readFileSync(untuned));
  assert.deepEqual([model.kind, model.summary().precision], ["model", "bf16"]);
  assert.throws(() => anyshape.openPlan(readFileSync(untuned)), { code: "wrong_type", message: /no plan/ });
  assert.throws(() => anyshape.openTrace(bytes), { code: "wrong_type", message: /saved session/ });
});

test("a damaged one is refused, also where only its plan is wanted", () => {
  const bytes = readFileSync(tuned);
  assert.throws(() => anyshape.open(bytes.subarray(0, 5000)), { message: /damaged: it has 5000 bytes/ });
  bytes[bytes.length - 20] ^= 1;
  assert.throws(() => anyshape.openPlan(bytes), { code: "invalid_model", message: /checksum/ });
});

test("anyshape-plan takes it as a plan and as a model, and never writes a plan over it", () => {
  const checked = command(["check", tuned, "--model", tuned]);
  assert.equal(checked.status, 0, checked.stderr);
  assert.match(command(["explain", tuned, "height=8", "width=11"]).stdout, /Conv/i);
  const before = readFileSync(tuned);
  const merged = command(["merge", tuned, `${tuned}.json`, "--output", tuned]);
  assert.deepEqual([merged.status, readFileSync(tuned).equals(before)], [2, true]);
});
