// Builds the package into js/dist, the inspector into js/dist/web, and the command as build/bin/anyshape-plan.
import { spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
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

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
if (!existsSync("build/wasm/build.ninja")) {
  run("emcmake", "cmake", "--preset", "wasm");
}
run("cmake", "--build", "build/wasm");
run(process.execPath, "node_modules/typescript/bin/tsc", "-p", "js");
copyFileSync("build/wasm/bin/anyshape.wasm", "js/dist/anyshape.wasm");
run(process.execPath, "node_modules/vite/bin/vite.js", "build", "web", "--logLevel", "warn");
chmodSync("js/dist/cli/main.js", 0o755);
mkdirSync("build/bin", { recursive: true });
rmSync("build/bin/anyshape-plan", { force: true });
symlinkSync("../../js/dist/cli/main.js", "build/bin/anyshape-plan");
