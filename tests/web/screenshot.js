// Takes the pictures that the README and the manual show. `node tests/web/screenshot.js`, after `./dev build`.
import { join } from "node:path";
import { ROOT } from "../js/support.js";
import { launch, serve, settled, showTab, visit } from "./browser.js";

const browser = await launch();
const server = await serve();
try {
  const { page } = await visit(browser, server.url, { viewport: { width: 1280, height: 924 } });
  const take = async (name) => {
    await page.mouse.move(0, 0);
    await settled(page);
    await page.screenshot({ path: join(ROOT, "docs/images", name) });
  };
  await showTab(page, "Graph");
  await take("inspector-graph.png");

  await showTab(page, "Layers");
  await page.getByLabel("Examples").selectOption("crnn-ragged.plan.json");
  await page.getByLabel("Items", { exact: true }).selectOption("a list");
  const widths = Array.from({ length: 32 }, (_, index) => 120 + ((index * 211) % 600));
  await page.getByLabel("Sizes of the items").fill(widths.join(", "));
  await page.getByRole("gridcell", { name: "features.18" }).click();
  await take("inspector.png");
} finally {
  server.stop();
  await browser.close();
}
