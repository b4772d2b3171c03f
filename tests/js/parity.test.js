// The same seeded questions go to the native core and to the WebAssembly one, and the bytes must be equal.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Core, KINDS } from "../../js/dist/core.js";
import { encodeJson } from "../../js/dist/json.js";
import { file, modelBytes, native, payload, planText, seeded } from "./support.js";

const core = await Core.create(readFileSync(new URL("../../js/dist/anyshape.wasm", import.meta.url)));
const { between, pick, list } = seeded(7);
const ANY_KIND = KINDS.json - 1;
let fileCount = 0;

function source(content, kinds = ANY_KIND) {
  const name = file(`file${fileCount++}`, content);
  return { name, bytes: readFileSync(name), kinds };
}

/** Gives how many were answered and not refused. */
function compare(questions) {
  const lines = questions.map(([request, ...sources]) =>
    [encodeJson(request), ...sources.flatMap(({ kinds, name }) => [kinds, name])].join("\t"),
  );
  const answers = native("tests/tools_answer", [], `${lines.join("\n")}\n`).split("\0");
  assert.equal(answers.length, questions.length + 1);
  return questions.filter(([request, ...sources], index) => {
    let text;
    try {
      text = core.ask(request, sources);
    } catch (error) {
      const own = JSON.parse(JSON.stringify({ error: { ...error.toJSON(), file: undefined } }));
      assert.deepEqual(own, JSON.parse(answers[index]), lines[index]);
      return false;
    }
    assert.equal(text, answers[index], lines[index]);
    return true;
  }).length;
}

const size = () => pick([between(0, 40), between(4, 512), between(4, 512), between(513, 70000)]);
const sizes = () => ({ batch: pick([2, 2, 2, 0, 33]), height: size(), width: size() });
const traceText = () => `Width;height\n${list(1, 300, () => `${size()};${size()}`).join("\r\n")}`;

test("questions about plans", () => {
  const questions = [];
  for (let seed = 1; seed <= 24; seed++) {
    const shape = { layers: seed % 4 ? 0 : 5, bounds: between(1, 4), candidates: seed % 7 ? 9 : 0, seed };
    const plan = source(planText(shape));
    const other = source(
      planText({ ...shape, seed: shape.layers ? 99 : seed, device: pick(["A", "made-up GPU"]) }),
    );
    questions.push(
      ...["summary", "text", "groups", "group_map", "graph"].map((query) => [{ query }, plan]),
      [{ query: "candidates", group: between(0, 3) }, plan],
      [{ query: "check" }, plan, source(traceText())],
      [{ query: "diff", fail_over_percent: 2.5 }, plan, other],
      [{ query: "merge" }, plan, other],
      ...list(12, 12, () => [
        {
          query: pick(["explain", "outline"]),
          sizes: sizes(),
          from: sizes(),
          alignment_bytes: pick([4, 256]),
          max_changes: pick([undefined, 0, 2]),
        },
        plan,
      ]),
    );
  }
  assert.ok(compare(questions) > 0.8 * questions.length);
});

test("damaged plans", () => {
  const text = planText();
  const tokens = [...text.matchAll(/"\w*"|[\d.]+/g)];
  const questions = list(300, 300, () => {
    const { index, 0: token } = pick(tokens);
    const spoilt = pick(["-1", "0", "3", "1.5e300", '"é"', "null", "[", "99999999999999999999"]);
    return [{ query: "check" }, source(text.slice(0, index) + spoilt + text.slice(index + token.length))];
  });
  assert.ok(compare(questions) < 0.5 * questions.length);
});

test("groupings, traces, numbers and a model", () => {
  const rising = () =>
    list(1, 4, () => BigInt(between(1, 999)) ** BigInt(pick([1, 1, 6]))).sort((a, b) => Number(a - b));
  const questions = list(100, 100, () => {
    const meta = payload([
      [pick(["axis", "outer_product"]), ["x"], rising()],
      ["reduction_product", pick([[], ["s"], ["s", "y"]]), rising()],
    ]);
    const axes = { axis_names: ["x", "y", "s"], axis_static_values: { s: between(0, 50) } };
    const grouping = source(encodeJson({ meta, ...axes }));
    const trace = source(traceText());
    const reals = list(20, 20, () => `${between(1, 2 ** 31)}.${between(0, 2 ** 31)}e${between(-330, 300)}`);
    return [
      [{ query: "groups", values: pick([undefined, [size(), size()]]) }, grouping],
      [{ query: "advise", axes: pick([undefined, ["height*width"]]), buckets: between(1, 9) }, trace],
      [{ query: "histogram", axis: "width", max_bins: between(2, 99) }, trace],
      [{ query: "score", axis: "height", bounds: rising() }, trace],
      [{ query: "value" }, source(`[${reals}]`, KINDS.json)],
    ];
  }).flat();
  const range = { min: 3, max: 999 };
  questions.push(
    [{ query: "plan", ranges: { height: range, width: range }, precision: "f16" }, source(modelBytes())],
    [{ query: "plan", ranges: { height: range, width: range }, stream: "width" }, source(modelBytes())],
  );
  assert.ok(compare(questions) > 0.9 * questions.length);
});
