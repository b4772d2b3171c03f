// `anyshape-plan view` gives out the page and the named files, and nothing else.
import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { command, file } from "../js/support.js";
import { serve } from "./browser.js";

/** Sends the path as it is, where fetch would tidy it. */
async function get(url, path, options = {}) {
  const [response] = await once(request(url, { path, agent: false, ...options }).end(), "response");
  return [response.statusCode, await text(response)];
}

test("only the page and the named files are served", async (context) => {
  const named = file("named.csv", "frames\n1\n");
  const beside = file("beside.csv", "not named");
  const { url, stop } = await serve([named, "-"], "piped");
  context.after(stop);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/$/);
  assert.match((await get(url, "/?any"))[1], /anyshape inspector/);
  assert.deepEqual(await get(url, "/files.json"), [200, '["named.csv","standard input"]']);
  assert.deepEqual(await get(url, "/files/0"), [200, "frames\n1\n"]);
  assert.deepEqual(await get(url, "/files/1"), [200, "piped"]);
  for (const path of [
    "/files/2",
    "/files/beside.csv",
    beside,
    "/../index.js",
    "/%2e%2e/index.js",
    "/assets",
  ]) {
    assert.equal((await get(url, path))[0], 404, path);
  }
  assert.equal((await get(url, "/files/0", { method: "PUT" }))[0], 405);
  assert.equal((await get(url, "/files/0", { headers: { Host: "other.invalid" } }))[0], 403);

  file("named.csv", "frames\n2\n");
  assert.deepEqual(await get(url, "/files/0"), [200, "frames\n2\n"]);
  rmSync(named);
  assert.equal((await get(url, "/files/0"))[0], 410);

  const taken = command(["view", "--port", new URL(url).port]);
  assert.equal(taken.status, 1);
  assert.match(taken.stderr, /it is in use/);
});

test("a missing file or a bad port is refused at the start", () => {
  const missing = command(["view", "absent.json"]);
  assert.equal(missing.status, 1);
  assert.match(missing.stderr, /cannot read absent.json/);
  assert.equal(command(["view", "--port", "70000"]).status, 2);
});
