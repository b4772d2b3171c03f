import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readFileSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "anyshape";
import { command, file, modelBytes, payload, planText, scratch } from "./support.js";

const TEXT = planText();
const plan = file("plan.json", TEXT);

function succeeds(args, input) {
  const { status, stdout, stderr } = command(args, input);
  assert.deepEqual([status, stderr], [0, ""], args.join(" "));
  return stdout;
}

test("every command has help, and its examples run", async () => {
  const meta = payload([
    ["axis", ["x"], [13, 31]],
    ["axis", ["y"], [27]],
  ]);
  const entries = [{ op: "pool", updates: { x: { kind: "input", index: 1 } } }];
  const records = [{ op: "pool", kwargs: ["x"], spec_keys: [] }];
  const roomy = planText({ candidates: 1 }).replace('"min": 2, "max": 2', '"min": 8, "max": 8');
  for (const name of ["resnet.plan.json", "main.plan.json", "branch.plan.json", "shard-*.json"]) {
    file(name, roomy);
  }
  const ranges = {
    height: { min: 48, max: 48 },
    width: { min: 8, max: 999 },
    item_count: { min: 1, max: 8 },
  };
  file("lines.plan.json", (await load()).open(modelBytes()).plan({ ranges }).text());
  file("payload.json", meta);
  file("entries.json", entries);
  file("case.json", { plan: entries, records, inputs: [1, 2] });
  for (const name of ["sizes.csv", "speech.csv", "images.csv"]) {
    file(name, "frames,height,width\n300,200,400\n");
  }
  const names = [...succeeds(["--help"]).matchAll(/^ {2}(\w+) /gm)].map((match) => match[1]);
  assert.ok(names.length >= 7);
  for (const name of names) {
    const examples = [...succeeds([name, "--help"]).matchAll(/^ {2}anyshape-plan (.*)/gm)];
    assert.ok(examples.length > 0, name);
    // A server would not end.
    for (const [, example] of name === "view" ? [] : examples) {
      assert.ok(succeeds(example.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ""))));
    }
  }
});

test("wrong usage exits with 2, and refused input with 1", () => {
  const cases = [
    [2, "invalid_argument", ["explode"]],
    [2, "invalid_argument", ["check"]],
    [2, "invalid_argument", ["check", plan, "--frobnicate"]],
    [2, "invalid_argument", ["check", plan, "--trace"]],
    [2, "invalid_argument", ["explain", plan, "height=tall", "width=3"]],
    [2, "invalid_argument", ["diff", plan, plan, "--fail-over", "lots"]],
    [1, "io_error", ["check", "absent.json"]],
    [1, "invalid_json", ["check", file("cut.json", TEXT.slice(0, 999))]],
    [1, "unsupported_plan", ["groups", plan, "--values", "1"]],
    [1, "invalid_trace", ["advise", file("bad.csv", "frames\n1.5\n"), "--axis", "frames"]],
  ];
  for (const [expected, code, args] of cases) {
    const { status, stdout } = command([...args, "--json"]);
    const { error } = JSON.parse(stdout);
    assert.deepEqual([status, error.code, typeof error.path], [expected, code, "string"], args.join(" "));
    assert.ok(error.message);
  }
});

test("people get the file, line and column on standard error", () => {
  file("typo.json", '{\n  "format": anyshape\n}');
  const { status, stdout, stderr } = command(["check", "typo.json"]);
  assert.deepEqual([status, stdout], [1, ""]);
  assert.equal(stderr, "typo.json:2:13: expected a value, but found 'a' [invalid_json]\n");
  file("typo.csv", "height,width\n\n12,l3\n");
  assert.match(command(["check", plan, "--trace", "typo.csv"]).stderr, /^typo.csv:3: width is "l3"/);
});

test("--json keeps integers and reals as they are", () => {
  const text = '[{"op": "a", "updates": {"x": {"kind": "constant", "value": [1.0, 9007199254740993]}}}]';
  assert.match(succeeds(["updates", "-", "--json"], text), /"x": \[1\.0, 9007199254740993\]/);
  assert.match(succeeds(["updates", "-"], "null"), /nothing was done/);
});

test("--from takes its sizes with commas or spaces, before or after the call's", () => {
  const forms = [
    ["height=9", "width=8", "--from", "height=7", "width=6"],
    ["--from", "height=7,width=6", "height=9", "width=8"],
    ["height=9,width=8", "--from", "height=7", "--from=width=6"],
  ];
  for (const form of forms) {
    const { sizes, from } = JSON.parse(succeeds(["explain", plan, ...form, "--json"]));
    assert.deepEqual([sizes.height, sizes.width, from.sizes.height, from.sizes.width], [9, 8, 7, 6]);
  }
});

test("gates for CI exit with 1", () => {
  const other = file("other.json", planText({ seed: 2 }));
  const gated = command(["diff", plan, other, "--fail-over", "5%"]);
  assert.equal(gated.status, 1);
  assert.match(gated.stdout, /FAILS.*\n[\s\S]*failed: \d+ lost or slower by over 5%/);
  succeeds(["diff", plan, other]);
  const untuned = file("untuned.json", planText({ candidates: 0 }));
  assert.match(succeeds(["check", untuned]), /8 of 8 pairs .* not tuned/);
  assert.equal(command(["check", untuned, "--strict"]).status, 1);
});

test("a refused merge writes nothing, and a good one may replace an input", () => {
  const output = join(scratch, "merged.json");
  assert.equal(command(["merge", plan, file("rival.json", planText({ seed: 2 })), "-o", output]).status, 1);
  assert.ok(!existsSync(output));
  file("merged.json", planText({ candidates: 0 }));
  succeeds(["merge", output, plan, "-o", output]);
  assert.equal(readFileSync(output, "utf8"), TEXT);
  assert.equal(succeeds(["merge", plan, plan]), TEXT);
  assert.match(command(["merge", plan, "-o", join(scratch, "absent/plan.json")]).stderr, /cannot write/);
});

test("merging into a link or a pipe writes through it", () => {
  const target = file("target.json", "");
  const link = join(scratch, "link.json");
  symlinkSync(target, link);
  succeeds(["merge", plan, "-o", link]);
  assert.ok(lstatSync(link).isSymbolicLink());
  assert.equal(readFileSync(target, "utf8"), TEXT);

  const pipe = join(scratch, "pipe");
  execFileSync("mkfifo", [pipe]);
  const reader = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
  succeeds(["merge", plan, "-o", pipe]);
  assert.equal(readFileSync(reader, "utf8"), TEXT);
  closeSync(reader);
});

test("a file past the limit is refused unread", () => {
  const huge = file("huge.csv", "");
  truncateSync(huge, 2 ** 40);
  const { status, stderr } = command(["advise", huge]);
  assert.equal(status, 1);
  assert.match(stderr, /at most 1 GiB \[limit_exceeded\]/);
});

test("a name cannot drive the terminal", () => {
  const hostile = file("hostile.json", TEXT.replace('"conv0"', '"\\u001b[2Jconv\\n0"'));
  assert.match(succeeds(["explain", hostile, "height=9", "width=9"]), /\n\uFFFD\[2Jconv\uFFFD0 /);
});
