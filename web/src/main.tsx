import { render } from "preact";
import { openLocal } from "./state/files.js";
import { start } from "./state/history.js";
import { PASTED_NAME } from "./state/sources.js";
import { restoreTheme } from "./state/theme.js";
import { App } from "./views/app.js";
import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/charts.css";

/** Fields and the editor keep what is pasted into them. */
function openPasted({ target, clipboardData }: ClipboardEvent): void {
  if (!clipboardData || (target instanceof Element && target.closest("input, .cm-editor"))) {
    return;
  }
  const text = clipboardData.getData("text/plain");
  if (clipboardData.files.length > 0) {
    void openLocal(clipboardData.files);
  } else if (text.trim()) {
    void openLocal([new File([text], PASTED_NAME)]);
  }
}

function onFileDrag(event: DragEvent): void {
  if (!event.dataTransfer?.types.includes("Files")) {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") {
    void openLocal(event.dataTransfer.files);
  }
}

// Before the editor handles it, as that may take the target out of the page.
addEventListener("paste", openPasted, { capture: true });
for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, onFileDrag, { capture: true });
}
restoreTheme();
render(<App />, document.body);
void start();
