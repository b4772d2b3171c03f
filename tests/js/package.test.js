// The tarball, installed in an empty folder, with nothing but Node on the path.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { file, planText, ROOT, scratch } from "./support.js";

const run = (program, args, options) =>
  execFileSync(program, args, { encoding: "utf8", stdio: "pipe", ...options });

/** Packs a copy without the scripts, as npm would otherwise rebuild what the other tests are running. */
function pack() {
  const copy = join(scratch, "copy");
  const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const path of manifest.files) {
    cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  }
  const { prepare: _, ...scripts } = manifest.scripts;
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts }));
  return join(copy, run("npm", ["pack", "--silent"], { cwd: copy }).trim());
}

const [cwd, bin] = ["user", "bin"].map((name) => join(scratch, name));
const dist = join(cwd, "node_modules/anyshape/js/dist");

before(() => {
  mkdirSync(cwd);
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  run("npm", ["install", "--offline", "--no-audit", pack()], { cwd });
});

test("the tarball runs the command, the API and the manual's example", () => {
  const bare = { cwd, env: { PATH: bin } };
  const plan = file("user/resnet.plan.json", planText());
  assert.match(run(join(cwd, "node_modules/.bin/anyshape-plan"), ["check", plan], bare), /valid plan/);
  const [, example] = readFileSync(join(ROOT, "docs/javascript.md"), "utf8").match(/```js\n(.*?)```/s);
  file("user/example.js", example);
  assert.match(run("node", ["example.js"], bare), /^conv0 \w+ .*\nconv1 /);
  assert.ok(statSync(join(dist, "anyshape.wasm")).size < 600_000);
});

test("each copy of the module has the notices of its C runtime beside it", () => {
  for (const path of ["licenses.md", "web/licenses.md"]) {
    const notices = readFileSync(join(dist, path), "utf8");
    assert.match(notices, /The Emscripten Authors\s+Permission is hereby granted/);
    assert.match(notices, /Rich Felker, et al\.\s+Permission is hereby granted/);
  }
});

test("the page has the notice of each package that it imports, and points to them", () => {
  const read = (folder, ending) =>
    readdirSync(folder, { recursive: true })
      .filter((name) => ending.test(name))
      .map((name) => readFileSync(join(folder, name), "utf8"));
  const imports = read(join(ROOT, "web/src"), /\.tsx?$/)
    .join("\n")
    .matchAll(/^(?:import (?!type ).*|\}) from "((?:@[\w-]+\/)?\w[\w-]*)/gm);
  const packages = new Set(Array.from(imports, ([, name]) => name));
  packages.delete("anyshape");
  assert.ok(packages.has("preact"));
  const sections = readFileSync(join(dist, "web/licenses.md"), "utf8").split(/^## /m);
  for (const name of packages) {
    assert.match(sections.find((text) => text.startsWith(`${name} `)) ?? "", /Copyright/, name);
  }
  assert.match(
    sections.find((text) => text.startsWith("vite ")),
    /Copyright/,
  );
  assert.ok(read(join(dist, "web/assets"), /\.js$/).some((code) => code.includes("../licenses.md")));
});
