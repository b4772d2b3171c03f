import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { isBusy } from "../core/client.js";
import { notice, task } from "../state/notice.js";
import { isSaving } from "../state/store.js";
import { describeFault } from "./card.js";

const INFO_MS = 8000;
const SLOW_MS = 200;

export function NoticeBar() {
  const shown = notice.value;
  const dismiss = () => {
    notice.value = null;
  };
  useEffect(() => {
    const timer = shown?.tone === "info" && !shown.text ? setTimeout(dismiss, INFO_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  if (!shown) {
    return null;
  }
  const act = () => {
    dismiss();
    shown.action?.run();
  };
  return (
    <div class={`notice ${shown.tone}`} role={shown.tone === "error" ? "alert" : "status"}>
      <div>
        <strong>{shown.title}</strong>
        {shown.fault && <p>{describeFault(shown.fault)}</p>}
        {shown.excerpt && (
          <pre>
            {shown.excerpt[0]}
            <mark>{shown.excerpt[1] || " "}</mark>
          </pre>
        )}
        {shown.text && (
          <input
            readOnly
            aria-label="Text to copy"
            value={shown.text}
            onFocus={(event) => event.currentTarget.select()}
          />
        )}
        {shown.action && (
          <button type="button" onClick={act}>
            {shown.action.label}
          </button>
        )}
      </div>
      <button type="button" class="quiet" aria-label="Dismiss" onClick={dismiss}>
        ×
      </button>
    </div>
  );
}

/** It shows only for work that lasts, as a bar that came and went would cost each step of a drag a frame. */
export function Progress() {
  const name = task.value ?? (isBusy.value || isSaving.value ? "Working" : null);
  const isWorking = name !== null;
  const [isSlow, setSlow] = useState(false);
  useLayoutEffect(() => {
    (document.querySelector("main") as HTMLElement).ariaBusy = String(isWorking);
    setSlow(false);
    const timer = isWorking ? setTimeout(() => setSlow(true), SLOW_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isWorking]);
  return isWorking && isSlow ? (
    <div class="progress" role="progressbar" aria-label={name}>
      <span class="progress-name">{name}…</span>
    </div>
  ) : null;
}
