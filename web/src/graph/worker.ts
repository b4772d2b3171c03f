/** Layout has a worker of its own, so that the core answers meanwhile. */
import type { Graph } from "anyshape";
import { diagramOf } from "./diagram.js";
import { layOut } from "./layout.js";

addEventListener("message", ({ data }: MessageEvent<Graph>) => postMessage(layOut(diagramOf(data))));
