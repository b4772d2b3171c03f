// The speed of the plan tools. `npm run bench`, after `./dev build`. Each figure is a median.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { cpus } from "node:os";
import { load } from "anyshape";
import { table } from "../../../js/dist/cli/format.js";
import { command, file, native, planText, seeded } from "../../js/support.js";

const anyshape = await load();
const rows = [["what", "measured", "target"]];

/** Takes turns between the jobs, so that a busy machine slows all alike. */
function medianMs(rounds, ...jobs) {
  const times = jobs.map(() => []);
  for (let round = 0; round < rounds; round++) {
    jobs.forEach((job, index) => {
      const start = performance.now();
      job();
      times[index].push(performance.now() - start);
    });
  }
  return times.map((list) => list.sort((a, b) => a - b)[rounds >> 1]);
}

const ms = (time) => `${time.toFixed(1)} ms`;

function benchPlan(layers, target) {
  const text = planText({ layers, bounds: 8, candidates: 5 });
  const bytes = Buffer.from(text);
  const name = `${(bytes.length / 1e6).toFixed(1)} MB plan, ${layers} layers by 64 groups`;
  const check = () => assert.match(anyshape.openPlan(bytes).check().description, /groups: 81/);
  const [first] = medianMs(1, check);
  const [theirs, ours] = medianMs(9, () => JSON.parse(text), check);
  rows.push([`${name}: JSON.parse`, ms(theirs), ""]);
  rows.push([
    `${name}: open and check`,
    `${ms(ours)} (${(ours / theirs).toFixed(2)}x; first ${ms(first)})`,
    target,
  ]);

  const plan = anyshape.openPlan(bytes);
  const { between } = seeded(1);
  const explain = () =>
    plan.explain({ height: between(4, 512), width: between(4, 512) }, { from: { width: 99 } });
  rows.push([`${name}: first explain`, ms(medianMs(1, explain)[0]), ""]);
  rows.push([`${name}: explain a new size`, ms(medianMs(21, explain)[0]), ""]);
  rows.push([`${name}: group map`, ms(medianMs(5, () => plan.groupMap())[0]), ""]);
}

function benchAdvice(name, count, header, makeRow, axis) {
  const lines = Array.from({ length: count }, makeRow);
  const path = file("trace", `${header}${lines.join("\n")}\n`);
  const advise = () => {
    const { stdout } = command(["advise", path, "--axis", axis, "--buckets", "8", "--json"]);
    assert.equal(JSON.parse(stdout).calls, count);
  };
  rows.push([`advise, whole command, ${count} rows: ${name}`, ms(medianMs(5, advise)[0]), "1000 ms"]);
}

benchPlan(50, "");
benchPlan(500, "3x");
const { between } = seeded(2);
const side = () => between(100, 2000);
benchAdvice("CSV", 1e5, "width,height\n", () => `${side()},${side()}`, "height*width");
benchAdvice("CSV", 1e6, "width,height\n", () => `${side()},${side()}`, "height*width");
benchAdvice("CSV, nearly all distinct", 1e6, "samples\n", () => between(1, 2 ** 30), "samples");
benchAdvice("JSON Lines", 1e6, "", () => `{"width": ${side()}, "height": ${side()}}`, "height*width");

const launch = JSON.parse(native("tests/bench_tools_launch", []));
rows.push(["native: group, policy, block and grid", `${launch.rule_ns} ns`, "50 ns"]);
rows.push(["native: a session's whole choice, with its checks and tiling", `${launch.session_ns} ns`, ""]);
const { size } = statSync(new URL("../../../js/dist/anyshape.wasm", import.meta.url));
rows.push(["anyshape.wasm", `${Math.round(size / 1e3)} KB`, "600 KB"]);
console.log(`${cpus()[0].model}, Node ${process.version}\n${table(rows).join("\n")}`);
