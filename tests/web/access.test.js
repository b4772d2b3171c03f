// The page by keyboard alone, and on a phone.
import assert from "node:assert/strict";
import { file, planText } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { onnxModel, planPath, STREAMED_MODEL, tracePath } from "./fixtures.js";
import { pageTests, selectedCell, textOf, type } from "./page.js";

const test = pageTests([planPath]);

test("the keyboard alone reaches tabs, sizes and the map", async (page) => {
  const tabTo = async (label) => {
    const isThere = () => page.evaluate((label) => document.activeElement.ariaLabel === label, label);
    for (let presses = 0; !(await isThere()); presses++) {
      assert.ok(presses < 30, `Tab never reaches ${label}`);
      await page.keyboard.press("Tab");
    }
  };
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await settled(page);
  for (const axis of ["height", "width"]) {
    await tabTo(`Drag ${axis}`);
    await page.keyboard.press("Home");
  }
  await settled(page);
  await tabTo("Groups");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowUp");
  assert.match(await textOf(page, "Call"), /Group 5 /);
  assert.equal(await selectedCell(page), "group-5");
});

const TABS = ["Layers", "Graph", "Groups", "Buckets", "Compare", "Editor"];
const CONTROLS = "main :is(button:enabled, input, select, textarea, [tabindex='0'], [contenteditable])";

/** Shows each tab in turn, and then the views that only some files have. */
async function* everyView(page) {
  await pick(page, file("first.json", planText()), file("second.json", planText({ seed: 2 })), tracePath);
  for (const tab of TABS) {
    await showTab(page, tab);
    yield tab;
  }
  await pick(page, file("speech.onnx", STREAMED_MODEL));
  await page.getByLabel("Stream along").selectOption("frames");
  await type(page, "Items a batch", 4);
  await page.getByLabel("Items", { exact: true }).selectOption("a list");
  await showTab(page, "Layers");
  yield "a model's streams, in a list";
  await pick(page, file("odd.onnx", onnxModel([1, "frames"], {}, [["Frobnicate", ["x"], "y"]])));
  await showTab(page, "Graph");
  yield "a model that cannot run";
}

test("Tab reaches every control of every view, and leaves the view again", async (page) => {
  for await (const tab of everyView(page)) {
    await page.evaluate((selector) => {
      window.unreached = new Set(
        [...document.querySelectorAll(selector)].filter((control) => control.checkVisibility()),
      );
      addEventListener("focusin", ({ target }) => window.unreached.delete(target));
    }, CONTROLS);
    for (let presses = 0; (await page.locator("footer :focus").count()) === 0; presses++) {
      assert.ok(presses < 99, `Tab never leaves ${tab}`);
      await page.keyboard.press("Tab");
    }
    assert.deepEqual(
      await page.evaluate(() => [...window.unreached].map(({ outerHTML }) => outerHTML)),
      [],
      tab,
    );
  }
});

for (const colorScheme of ["light", "dark"]) {
  test(`on a ${colorScheme} phone no view is wider than the screen`, async (page, open) => {
    const phone = await open(page.url(), { viewport: { width: 390, height: 844 }, colorScheme });
    const isDark = () =>
      phone.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
    for await (const tab of everyView(phone)) {
      assert.equal(await phone.evaluate(() => document.documentElement.scrollWidth), 390, tab);
    }
    assert.equal(await isDark(), colorScheme === "dark");
    await phone.getByRole("button", { name: "light and dark" }).click();
    assert.equal(await isDark(), colorScheme !== "dark");
  });
}
