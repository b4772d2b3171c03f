// Builds the package into js/dist, the inspector into js/dist/web, and the command as build/bin/anyshape-plan.
import { execFileSync, spawnSync } from "node:child_process";
import {
  appendFileSync,
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { fileURLToPath } from "node:url";

function run(command, ...args) {
  const { status, error } = spawnSync(command, args, { stdio: ["ignore", process.stderr, process.stderr] });
  if (error) {
    console.error(`cannot run ${command}: building from source needs Emscripten, CMake and Ninja`);
  }
  if (status !== 0) {
    process.exit(1);
  }
}

/** Emscripten links its C runtime into the module, where no bundler sees it. */
function runtimeNotices() {
  const emscripten = execFileSync("em-config", ["EMSCRIPTEN_ROOT"], { encoding: "utf8" }).trim();
  const musl = readFileSync(`${emscripten}/system/lib/libc/musl/COPYRIGHT`, "utf8");
  return `${readFileSync("wasm/licenses.md", "utf8")}\n## musl (MIT)\n\n${musl}`;
}

/** Vite's list of bundled packages leaves out Vite itself, whose loader of chunks is in the page. */
function viteNotice() {
  const [, text] = readFileSync("node_modules/vite/LICENSE.md", "utf8").match(/^(MIT License.*?)^# /ms);
  return `## vite (MIT)\n\n${text}`;
}

/** It also leaves out what only a worker holds. */
function workerNotice() {
  const text = readFileSync("node_modules/@dagrejs/dagre/LICENSE", "utf8");
  return `## @dagrejs/dagre and @dagrejs/graphlib (MIT)\n\n${text}\n`;
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
if (!existsSync("build/wasm/build.ninja")) {
  run("emcmake", "cmake", "--preset", "wasm");
}
run("cmake", "--build", "build/wasm");
run(process.execPath, "node_modules/typescript/bin/tsc", "-p", "js");
copyFileSync("build/wasm/bin/anyshape.wasm", "js/dist/anyshape.wasm");
run(process.execPath, "node_modules/vite/bin/vite.js", "build", "web", "--logLevel", "warn");
const notices = runtimeNotices();
writeFileSync("js/dist/licenses.md", notices);
appendFileSync("js/dist/web/licenses.md", `\n${workerNotice()}${viteNotice()}${notices}`);
chmodSync("js/dist/cli/main.js", 0o755);
mkdirSync("build/bin", { recursive: true });
rmSync("build/bin/anyshape-plan", { force: true });
symlinkSync("../../js/dist/cli/main.js", "build/bin/anyshape-plan");
