import { render } from "preact";
import { openLocal } from "./state/files.js";
import { start } from "./state/link.js";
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
    void openLocal([new File([text], "pasted text")]);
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

addEventListener("paste", openPasted);
for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, onFileDrag, { capture: true });
}
render(<App />, document.body);
void start();
