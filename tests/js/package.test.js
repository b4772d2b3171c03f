// The tarball, installed in an empty folder, with nothing but Node on the path.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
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

test("the tarball runs the command, the API and the manual's example", () => {
  const [cwd, bin] = ["user", "bin"].map((name) => join(scratch, name));
  mkdirSync(cwd);
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  run("npm", ["install", "--offline", "--no-audit", pack()], { cwd });
  const bare = { cwd, env: { PATH: bin } };

  const plan = file("user/resnet.plan.json", planText());
  assert.match(run(join(cwd, "node_modules/.bin/anyshape-plan"), ["check", plan], bare), /valid plan/);
  const [, example] = readFileSync(join(ROOT, "docs/javascript.md"), "utf8").match(/```js\n(.*?)```/s);
  file("user/example.js", example);
  assert.match(run("node", ["example.js"], bare), /^conv0 \w+ .*\nconv1 /);
  assert.ok(statSync(join(cwd, "node_modules/anyshape/js/dist/anyshape.wasm")).size < 400_000);
});
