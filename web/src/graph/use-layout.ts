import type { Graph } from "anyshape";
import { useLayoutEffect, useState } from "preact/hooks";
import { runTask } from "../state/notice.js";
import type { Layout } from "./diagram.js";

export interface PlacedGraph extends Layout {
  tensors: Graph["tensors"];
}

const graphs = new WeakMap<object, Promise<PlacedGraph | undefined>>();

async function place(graph: Graph): Promise<PlacedGraph> {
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

/** The graph of each owner, such as a plan, is laid out once. */
export function useLayout(owner: object, graphOf: () => Graph | Promise<Graph>): PlacedGraph | undefined {
  const [graph, setGraph] = useState<PlacedGraph>();
  useLayoutEffect(() => {
    const placed = graphs.get(owner) ?? runTask("Laying out the graph", async () => place(await graphOf()));
    graphs.set(owner, placed);
    void placed.then(setGraph);
  }, [owner]);
  return graph;
}
