// Nothing is lost to a switch of tabs, a reload, Back or a link.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { file, modelBytes, planText, scratch } from "../js/support.js";
import { pick, serve, settled, showTab } from "./browser.js";
import { planPath, TEXT, TRACE, tracePath } from "./fixtures.js";
import {
  copied,
  editorOf,
  pageTests,
  reload,
  setSizes,
  shownState,
  textOf,
  title,
  travel,
  type,
} from "./page.js";

const test = pageTests([planPath]);

const DRAFT = '[{"op": "a", "updates": {"x": {"kind": "input", "index": 0}}}]';
const TABS = ["Layers", "Graph", "Groups", "Buckets", "Compare", "Editor"];

/** Opens files of every kind, and changes something in every view. */
async function work(page) {
  const paths = [
    file("mine.json", planText({ layers: 5, seed: 3 })),
    file("later.json", planText({ layers: 5 })),
    file("mine.csv", TRACE),
  ];
  await pick(page, ...paths);
  await type(page, "Count", 3);
  await type(page, "Model", "models/mine.onnx");
  await type(page, "Bounds", "100, 200");
  await showTab(page, "Layers");
  await setSizes(page, { height: 77, width: 401, "height before": 30 });
  await type(page, "Filter layers", "conv");
  await showTab(page, "Graph");
  await page.getByLabel("Zoom in").click();
  await showTab(page, "Compare");
  await page.getByLabel("Show").selectOption("Slower");
  await showTab(page, "Editor");
  await editorOf(page).fill(DRAFT);
  await type(page, "Inputs", "41");
  return paths;
}

async function everyView(page) {
  const states = {};
  for (const tab of TABS) {
    await showTab(page, tab);
    states[tab] = await shownState(page);
  }
  return states;
}

test("tabs, a reload and a shared link all keep every view", async (page, open) => {
  const paths = await work(page);
  const shown = await everyView(page);
  const values = (tab) => shown[tab].fields.map(([value]) => value);
  assert.deepEqual(values("Buckets").slice(1), ["3", "100, 200", "models/mine.onnx"]);
  assert.deepEqual(values("Editor"), ["41"]);
  assert.equal(values("Compare").at(-1), "2");

  assert.deepEqual(await everyView(await open(await copied(page, "Share"))), shown);
  for (const path of paths) {
    rmSync(path);
  }
  await reload(page);
  assert.deepEqual(await everyView(page), shown);
});

test("a reload keeps a model's ranges, applied or not, and the theme", async (page) => {
  await pick(page, file("model.onnx", modelBytes()));
  await type(page, "Most height", 77);
  await page.getByLabel("Most width").fill("88");
  await page.getByRole("button", { name: "light and dark" }).click();
  const shown = await shownState(page);
  await reload(page);
  assert.deepEqual(await shownState(page), shown);
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
});

test("a reload keeps the view, though the address changes while it is under way", async (page) => {
  await showTab(page, "Groups");
  await page.route(new URL("/", page.url()).href, (route) => sleep(2000).then(() => route.continue()));
  await setSizes(page, { height: 99 });
  const shown = await shownState(page);
  await reload(page);
  assert.deepEqual(await shownState(page), shown);
});

test("Back undoes a tab and a file, and Forward does them again", async (page) => {
  const place = async () => [
    await title(page),
    await page.getByRole("tab", { selected: true }).innerText(),
    await textOf(page, "Call"),
  ];
  await setSizes(page, { height: 99 });
  const states = [await place()];
  await showTab(page, "Groups");
  states.push(await place());
  await pick(page, file("other.json", planText({ layers: 3 })));
  await setSizes(page, { width: 55 });
  states.push(await place());
  for (const [steps, entry] of [
    [-1, 1],
    [-1, 0],
    [2, 2],
  ]) {
    await travel(page, steps);
    assert.deepEqual(await place(), states[entry]);
  }
});

test("after a link is opened, Back has the files and the editor's text from before", async (page, open) => {
  const other = await open();
  await showTab(other, "Editor");
  await editorOf(other).fill("[]");
  const link = await copied(other, "Share");

  await work(page);
  const shown = await everyView(page);
  await page.goto(link);
  await page.getByText("entries: 0").waitFor();
  await travel(page, -1);
  assert.deepEqual(await everyView(page), shown);
});

test("a served file that was broken opens at the reload after it is mended", async (_page, open, context) => {
  const server = await serve([file("growing.json", TEXT.slice(0, 999))]);
  context.after(server.stop);
  const page = await open(server.url);
  assert.match(await page.getByRole("alert").innerText(), /growing.json was not opened/);
  file("growing.json", TEXT);
  await reload(page);
  assert.equal(await title(page), "growing.json");
});

test("a link to a place in the open graph goes there", async (page) => {
  await showTab(page, "Graph");
  await page.getByLabel("Zoom out").click();
  await settled(page);
  const shown = await page.locator(".graph text").allTextContents();
  const link = (await copied(page, "Share")).replace(/plan=data[^&]*/, "plan=served");
  await page.getByRole("listbox", { name: "Network" }).press("0");
  await page.goto(link);
  await settled(page);
  assert.deepEqual(await page.locator(".graph text").allTextContents(), shown);
});

test("what the browser cannot keep is reported, and leaving asks first", async (page) => {
  await page.evaluate(() => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("the disk is full", "QuotaExceededError");
    };
  });
  await pick(page, file("large.json", TEXT));
  assert.match(await page.getByRole("alert").innerText(), /cannot keep large.json.*the disk is full/s);
  assert.equal(
    await page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true }))),
    false,
  );
});

test("kept files can be forgotten", async (page) => {
  await pick(page, file("secret.json", TEXT));
  const address = page.url();
  page.once("dialog", (dialog) => dialog.accept());
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Forget them" }).click()]);
  await settled(page);
  assert.equal(await title(page), "chain.plan.json");
  await page.goto(address);
  await page.getByText("This link needs secret.json").waitFor();
});

test("a damaged link says so, and one that lacks a file waits for it", async (page, open) => {
  await showTab(page, "Groups");
  await pick(page, file("mine.json", planText({ layers: 5, seed: 3 })), tracePath);
  await setSizes(page, { height: 77, width: 401 });
  await page.getByLabel("Layer", { exact: true }).selectOption({ label: "#3 conv3" });
  await page.getByLabel("Colour").selectOption({ label: "Time" });
  await settled(page);
  const shown = await page.locator("main").innerText();
  const link = await copied(page, "Share");
  const other = await open(link);
  assert.equal(await other.locator("main").innerText(), shown);

  await other.goto(link.replace(/(plan=data%3A.{100})[^&]*/, "$1"));
  assert.match(await other.getByRole("alert").innerText(), /cut short or damaged/);
  await other.goto(link.replace(/plan=data[^&]*/, "plan=local"));
  await other.getByText("This link needs mine.json").waitFor();
  await pick(other, join(scratch, "mine.json"));
  assert.equal(await other.locator("main").innerText(), shown);
  await other.goto(`${link.split("#")[0]}#tab=x&layer=999&group=999&device=9&sizes.nope=3&sizes.height=-1`);
  assert.match(await textOf(other, "Candidates"), /wins/);
});
