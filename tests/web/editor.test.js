// The editor of payloads and update plans.
import assert from "node:assert/strict";
import { settled, showTab } from "./browser.js";
import { plan, planPath } from "./fixtures.js";
import { editorOf, pageTests, rowsOf, textOf, type } from "./page.js";

const test = pageTests([planPath]);

test("the editor marks a fault where it is, and resolves what is valid", async (page) => {
  await showTab(page, "Editor");
  assert.match(await textOf(page, "Check"), /Valid: grouping payload/);
  await type(page, "Group of", "200, 400");
  assert.match(
    await textOf(page, "Representatives"),
    new RegExp(`Group ${plan.groupOf([200, 400]).group_id},`),
  );

  const editor = editorOf(page);
  await editor.fill('[{"op": "a",\n"updates": {"😀": {"kind": "input", "index": "one"}}}]');
  assert.match(await textOf(page, "Check"), /Line 2, column 45, at \/0\/updates\/😀\/index/i);
  assert.equal((await page.locator(".cm-lintRange-error").allInnerTexts()).join(""), '"one"');
  await page.getByRole("button", { name: "Go there" }).click();
  for (const key of [...Array(5).fill("Shift+ArrowRight"), "1"]) {
    await page.keyboard.press(key);
  }
  await type(page, "Inputs", "7, 9007199254740993");
  assert.deepEqual(await rowsOf(page, "Resolved values"), [["0", "😀", "9007199254740993"]]);
  assert.equal(await page.locator(".cm-lintRange-error").count(), 0);
});

test("a misspelt or repeated key is warned of, where it is", async (page) => {
  await showTab(page, "Editor");
  await editorOf(page).fill('[{"op": "a", "op": "b",\n"updates": {"x": {"kind": "constant", "valeu": 7}}}]');
  assert.match(
    await textOf(page, "Check"),
    /Valid, with 2 warnings.* line 1,.* "op" is repeated.* line 2,.* "valeu" is unknown/i,
  );
  assert.deepEqual(await page.locator(".cm-lintRange-warning").allInnerTexts(), ['"b"', "7"]);
});

test("undo outlasts a switch of tabs, and ends at the first text", async (page) => {
  await showTab(page, "Editor");
  const first = await editorOf(page).innerText();
  await editorOf(page).fill("[]");
  await showTab(page, "Layers");
  await showTab(page, "Editor");
  assert.equal(await editorOf(page).innerText(), "[]");
  for (let presses = 0; presses < 3; presses++) {
    await editorOf(page).press("Control+z");
  }
  assert.equal(await editorOf(page).innerText(), first);
});

test("a paste into the editor is not also opened as a file", async (page) => {
  await showTab(page, "Editor");
  await editorOf(page).press("Control+a");
  await editorOf(page).press("Delete");
  // The target is an empty line's break, which the editor takes out of the page as it handles the paste.
  const isDetached = await page.locator(".cm-line br").evaluate((target, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    target.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    return !target.isConnected;
  }, "height,width\n1,2");
  await settled(page);
  assert.ok(isDetached);
  assert.equal(await page.getByRole("tab", { selected: true }).innerText(), "Editor");
  assert.equal(await editorOf(page).innerText(), "height,width\n1,2");
});
