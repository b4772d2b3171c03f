/** The network as a graph of its fused layers, beside their table. */
import { useMemo, useRef } from "preact/hooks";
import { Chart } from "../charts/chart.js";
import { ask } from "../core/client.js";
import type { Camera } from "../graph/camera.js";
import { Canvas, HeatKey, WholeGraph, ZOOM_STEP } from "../graph/canvas.js";
import type { SceneProps } from "../graph/scene.js";
import { type PlacedGraph, useLayout } from "../graph/use-layout.js";
import { Empty } from "../parts/card.js";
import { withoutState } from "../state/streams.js";
import {
  describeTimes,
  LayerSearch,
  type Layers,
  LayerTable,
  selectLayer,
  TimeChart,
  useLayers,
} from "./layer-table.js";
import { type CallViewProps, LayerCard } from "./layers.js";

/** The next that the search has found, going round at the end. */
function nextFound(found: readonly number[], current: number, isBackwards: boolean): number | undefined {
  return isBackwards
    ? (found.findLast((index) => index < current) ?? found.at(-1))
    : (found.find((index) => index > current) ?? found[0]);
}

interface GraphCardProps extends Omit<SceneProps, "graph" | "onSelect"> {
  graph: PlacedGraph | undefined;
  caption: string;
  /** Follows the hint on how to move. */
  note: string;
}

export function GraphCard({ graph, caption, note, ...shown }: GraphCardProps) {
  const { layers, found, selected = -1 } = shown;
  const camera = useRef<Camera | undefined>(undefined);
  const scene = graph && { graph, ...shown };
  const goToNext = (isBackwards: boolean) => {
    const layer = nextFound([...(found ?? layers.keys())], selected, isBackwards);
    const node = graph?.nodes.find((other) => layer !== undefined && other.layer === layer);
    if (layer !== undefined && node) {
      selectLayer(layer);
      camera.current?.reveal(node);
    }
  };
  const tools = (
    <>
      <LayerSearch label="Search" onEnter={goToNext} />
      <button type="button" aria-label="Zoom out" onClick={() => camera.current?.zoomBy(1 / ZOOM_STEP)}>
        −
      </button>
      <button type="button" aria-label="Zoom in" onClick={() => camera.current?.zoomBy(ZOOM_STEP)}>
        +
      </button>
      <button type="button" onClick={() => camera.current?.fit()}>
        Fit
      </button>
    </>
  );
  const draw = (width: number) =>
    scene && (
      <>
        <Canvas width={width} cameraRef={camera} onSelect={selectLayer} {...scene} />
        <HeatKey width={width} layers={layers} />
      </>
    );
  return (
    <Chart
      title="Graph"
      caption={caption}
      tools={tools}
      draw={draw}
      drawWhole={() => scene && <WholeGraph {...scene} selected={undefined} />}
    >
      <p class="note">Drag or scroll to move; pinch or Ctrl and the wheel to zoom. {note}</p>
    </Chart>
  );
}

function LayerGraph({ plan, call, layers }: Omit<CallViewProps, "layer"> & { layers: Layers }) {
  const { all, found, selected } = layers;
  const graph = useLayout(plan, async () => {
    const whole = await ask("graph", plan.id, plan.variant);
    return plan.summary.stream ? withoutState(whole) : whole;
  });
  const foundSet = useMemo(
    () => (found === all ? undefined : new Set(found.map(({ index }) => index))),
    [found],
  );
  return (
    <GraphCard
      graph={graph}
      layers={all}
      shapes={call.shapes}
      selected={selected?.index}
      found={foundSet}
      caption={describeTimes(layers)}
      note="Shapes are in the order of memory."
    />
  );
}

export function GraphView({ plan, call }: CallViewProps) {
  const { focus } = call.explanation;
  const layers = useLayers(plan, call.explanation);
  if (layers.all.length === 0) {
    return <Empty title="The network has no layers">It computes nothing, so there is no graph.</Empty>;
  }
  return (
    <>
      <TimeChart layers={layers} />
      <div class="pair graph-pair">
        <LayerGraph plan={plan} call={call} layers={layers} />
        <LayerTable layers={layers} isBrief />
      </div>
      {layers.focused && focus && <LayerCard row={layers.focused} layer={focus} />}
    </>
  );
}
