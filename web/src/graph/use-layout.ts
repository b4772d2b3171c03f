import type { Graph } from "anyshape";
import { useLayoutEffect, useState } from "preact/hooks";
import { ask } from "../core/client.js";
import type { PlanFile } from "../core/service.js";
import { runTask } from "../state/notice.js";
import type { Layout } from "./diagram.js";

export interface PlacedGraph extends Layout {
  tensors: Graph["tensors"];
}

const graphs = new WeakMap<PlanFile, Promise<PlacedGraph | undefined>>();

async function place(plan: PlanFile): Promise<PlacedGraph> {
  const graph = await ask("graph", plan.id, plan.variant);
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  try {
    const layout = await new Promise<Layout>((resolve, reject) => {
      worker.addEventListener("message", ({ data }) => resolve(data));
      worker.addEventListener("error", ({ message }) => reject(new Error(message)));
      worker.postMessage(graph);
    });
    return { ...layout, tensors: graph.tensors };
  } finally {
    worker.terminate();
  }
}

/** Each plan is laid out once. */
export function useLayout(plan: PlanFile): PlacedGraph | undefined {
  const [graph, setGraph] = useState<PlacedGraph>();
  useLayoutEffect(() => {
    const placed = graphs.get(plan) ?? runTask("Laying out the graph", () => place(plan));
    graphs.set(plan, placed);
    void placed.then(setGraph);
  }, [plan]);
  return graph;
}
