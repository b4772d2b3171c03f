import { useEffect } from "preact/hooks";
import { Empty } from "../parts/card.js";
import { ExampleMenu, OpenButton } from "../parts/controls.js";
import { NoticeBar, Progress } from "../parts/notice-bar.js";
import { awaited, files, openExample } from "../state/files.js";
import { forgetEverything } from "../state/history.js";
import { share } from "../state/link.js";
import { task } from "../state/notice.js";
import { toggleTheme } from "../state/theme.js";
import { changeView, choices, TABS, type Tab } from "../state/view.js";
import { BucketsView, planOfTrace } from "./buckets.js";
import { CompareView } from "./compare.js";
import { EditorView } from "./editor.js";
import { NodesView } from "./nodes.js";
import { NodesBar, PlanBar } from "./plan-bar.js";
import { PlanPage } from "./plan-page.js";

const TAB_NAMES: Record<Tab, string> = {
  layers: "Layers",
  graph: "Graph",
  groups: "Groups",
  buckets: "Buckets",
  compare: "Compare",
  editor: "Editor",
};

function Tabs() {
  const current = choices.tab.value;
  function move(event: KeyboardEvent) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const tab = step && TABS.at((TABS.indexOf(current) + step) % TABS.length);
    if (tab) {
      changeView({ tab });
      document.getElementById(`tab-${tab}`)?.focus();
    }
  }
  return (
    <div class="tabs" role="tablist" aria-label="Views" onKeyDown={move}>
      {TABS.map((tab) => (
        <button
          key={tab}
          id={`tab-${tab}`}
          type="button"
          role="tab"
          aria-selected={tab === current}
          tabIndex={tab === current ? 0 : -1}
          onClick={() => changeView({ tab })}
        >
          {TAB_NAMES[tab]}
        </button>
      ))}
    </div>
  );
}

/** A model that cannot run takes the place of the plan, in the views of its network. */
const shownNodes = () =>
  ["layers", "graph", "groups"].includes(choices.tab.value) ? files.value.nodes : null;

function Content() {
  const { plan, later, trace } = files.value;
  const nodes = shownNodes();
  const tab = choices.tab.value;
  const device = choices.device.value;
  if (tab === "editor") {
    return <EditorView plan={plan} />;
  }
  if (nodes) {
    return <NodesView key={nodes.origin} model={nodes.model} />;
  }
  // The keys drop what was answered about other files.
  if (tab === "buckets" && (plan || trace)) {
    return <BucketsView key={`${plan?.id} ${trace?.id}`} plan={planOfTrace(files.value)} trace={trace} />;
  }
  if (!plan) {
    return task.value ? null : (
      <Empty title="No plan is open">
        <p>Drop, paste or open a plan, a saved session or an ONNX model. It stays in this browser.</p>
      </Empty>
    );
  }
  if (tab === "compare") {
    return <CompareView key={`${plan.id} ${later?.id}`} plan={plan} later={later} />;
  }
  return <PlanPage key={`${plan.id} ${device}`} plan={plan} />;
}

function Awaited() {
  const names = Object.values(awaited.value).join(" and ");
  return names ? <p class="callout">This link needs {names}. Open it to see the view.</p> : null;
}

function Footer() {
  const forget = () =>
    confirm("Close the open files, and delete the copies and the editor's text?") && forgetEverything();
  return (
    <footer class="note">
      Nothing is uploaded. This browser keeps copies of your files, for reloads and Back.{" "}
      <button type="button" class="link" onClick={forget}>
        Forget them
      </button>
    </footer>
  );
}

export function App() {
  const { plan, trace } = files.value;
  const tab = choices.tab.value;
  const nodes = shownNodes();
  const name = (nodes ?? plan)?.name;
  const shownPlan = tab === "buckets" && !planOfTrace(files.value) ? null : plan;
  useEffect(() => {
    document.title = [name, "anyshape inspector"].filter(Boolean).join(" · ");
  }, [name]);
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" width={20} height={20} />
          anyshape <span>inspector</span>
        </span>
        <Tabs />
        <div class="actions">
          <ExampleMenu label="Examples" onPick={openExample} />
          <button type="button" onClick={share}>
            Share
          </button>
          <OpenButton>Open…</OpenButton>
          <button
            type="button"
            class="quiet theme"
            aria-label="Switch between light and dark"
            onClick={toggleTheme}
          />
        </div>
      </header>
      <Progress />
      <NoticeBar />
      <main>
        <Awaited />
        {nodes && <NodesBar file={nodes} />}
        {tab !== "editor" && !nodes && <PlanBar plan={shownPlan} trace={trace} />}
        <div role="tabpanel" aria-labelledby={`tab-${tab}`}>
          <Content />
        </div>
      </main>
      <Footer />
    </>
  );
}
