// The core's JSON reader against JSON.parse, on seeded texts and on those texts damaged.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "anyshape";
import { seeded } from "./support.js";

const anyshape = await load();

function textMaker(random) {
  const { between, pick, list } = random;
  const digits = (most) => list(1, most, () => between(0, 9)).join("");
  const space = () => pick(["", "", " ", "\n", "\r\n", "\t"]);
  const number = () =>
    pick(["", "-"]) +
    pick(["0", `${between(1, 9)}`, `${between(1, 9)}${digits(22)}`]) +
    pick(["", "", `.${digits(4)}`, `.${digits(30)}`]) +
    pick(["", "", `${pick(["e", "E"])}${pick(["", "+", "-"])}${between(0, pick([30, 330]))}`]);
  const pieces = [
    "a",
    "#",
    "1234567890123456",
    "é",
    "😀",
    "\u2028",
    "\x7f",
    "\\n",
    '\\"',
    "\\\\",
    "\\/",
    "\\b",
  ];
  const escapes = ["\\u0000", "\\ud83d", "\\uDE00", "\\u00e9", "\\uffff"];
  const string = () => `"${list(0, 4, () => pick(pick([pieces, escapes]))).join("")}"`;
  const key = () => pick([string(), '"a"', '"__proto__"', `"k${between(0, 20)}"`]);
  const value = (depth) => {
    const scalars = [number, number, string, () => pick(["null", "true", "false"])];
    const containers = [
      () => `[${list(0, 5, () => value(depth + 1)).join(",")}${space()}]`,
      () => `{${list(0, pick([3, 24]), () => `${space()}${key()}${space()}:${value(depth + 2)}`).join(",")}}`,
    ];
    return (
      space() + pick(depth === 0 ? containers : depth > 3 ? scalars : [...scalars, ...containers])() + space()
    );
  };
  return () => value(0);
}

/** What JSON.parse can hold: it rounds big integers, and reads "-0" as a real. */
function comparable(value) {
  if (typeof value === "bigint" || typeof value === "number") {
    return Number(value) + 0;
  }
  if (typeof value !== "object" || value === null) {
    return value;
  }
  return Array.isArray(value) ? value.map(comparable) : { members: comparable(Object.entries(value)) };
}

function outcome(parse, text) {
  try {
    return comparable(parse(text));
  } catch (error) {
    assert.ok(error instanceof SyntaxError || (error.code === "invalid_json" && error.line > 0), error);
    return "refused";
  }
}

test("the reader agrees with JSON.parse", () => {
  const random = seeded(1);
  const makeText = textMaker(random);
  let refused = 0;
  for (let round = 0; round < 6000; round++) {
    const characters = [...makeText()];
    if (round % 2) {
      const insert = random.list(0, 1, () => random.pick([...'"\\,:[]{}0-+.eEu n\n\0\f\xa0']));
      characters.splice(random.between(0, characters.length), random.between(0, 1), ...insert);
    }
    const text = characters.join("");
    const expected = outcome(JSON.parse, text);
    assert.deepEqual(
      outcome((own) => anyshape.parseJson(own), text),
      expected,
      text,
    );
    refused += expected === "refused";
  }
  assert.ok(refused > 1000 && refused < 3000);
});

test("integers are exact, and only integers become bigints", () => {
  const text =
    '\uFEFF[9007199254740991, 9007199254740993, -9223372036854775808, 1e18, "#9007199254740993"]\r\n';
  assert.deepEqual(anyshape.parseJson(text), [
    2 ** 53 - 1,
    2n ** 53n + 1n,
    -(2n ** 63n),
    1e18,
    "#9007199254740993",
  ]);
});

test("long and odd strings beside bigints stay as they are", () => {
  const value = { "#1": ["\\", '"9007199254740993', "#".repeat(1e6), "\n".repeat(5e6)] };
  const big = Array.from({ length: 2000 }, () => 2n ** 60n);
  assert.deepEqual(anyshape.parseJson(`[${JSON.stringify(value)}, [${big}]]`), [value, big]);
});
