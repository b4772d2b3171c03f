// The inspector in Chromium, served by `anyshape-plan view`. It needs `./dev build`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { ROOT } from "../js/support.js";

const PATIENCE_MS = 60_000;

export function launch() {
  const folders = process.env.PATH.split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  assert.ok(executablePath, `none of ${names.join(", ")} is on the path`);
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/** Runs `anyshape-plan view`, and gives its address and a way to end it. */
export async function serve(args = [], input = "") {
  const child = spawn(join(ROOT, "build/bin/anyshape-plan"), ["view", ...args], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  child.stdin.end(input);
  for await (const line of createInterface(child.stdout)) {
    return { url: line.match(/http:\S+/)[0], stop: () => child.kill() };
  }
  assert.fail("anyshape-plan view printed no address");
}

/** A page in a profile of its own. `problems` collects console errors, and requests to any other host. */
export async function visit(browser, url, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const { origin } = new URL(url);
  const problems = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  context.on("weberror", (error) => problems.push(error.error().stack));
  context.on("request", (request) => {
    if (new URL(request.url()).origin !== origin || request.method() !== "GET") {
      problems.push(`${request.method()} ${request.url()}`);
    }
  });
  const page = await context.newPage();
  await page.goto(url);
  await settled(page);
  return { page, problems, close: () => context.close() };
}

/** Until the core has answered everything and the page has shown it, as an answer may lead to a question. */
export function settled(page) {
  return page.evaluate(async () => {
    for (let quietFrames = 0; quietFrames < 3; ) {
      await new Promise(requestAnimationFrame);
      const isQuiet = document.querySelector("main[aria-busy=false]");
      quietFrames = isQuiet ? quietFrames + 1 : 0;
    }
  });
}

export async function pick(page, ...paths) {
  await page.locator(".top input[type=file]").setInputFiles(paths);
  await settled(page);
}

export async function showTab(page, name) {
  await page.getByRole("tab", { name }).click();
  await settled(page);
}
