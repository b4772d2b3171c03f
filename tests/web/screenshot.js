// Takes the pictures that the README and the manual show. `node tests/web/screenshot.js`, after `./dev build`.
import { join } from "node:path";
import { ROOT } from "../js/support.js";
import { launch, serve, showTab, visit } from "./browser.js";

const browser = await launch();
const server = await serve();
try {
  const { page } = await visit(browser, server.url, { viewport: { width: 1280, height: 924 } });
  await page.screenshot({ path: join(ROOT, "docs/images/inspector.png") });
  await showTab(page, "Graph");
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(ROOT, "docs/images/inspector-graph.png") });
} finally {
  server.stop();
  await browser.close();
}
