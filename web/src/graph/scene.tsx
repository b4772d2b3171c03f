/** Draws the part of a graph that is in sight. From afar, all nodes of one colour are one path. */
import type { LayerOutline, LayerSummary } from "anyshape";
import type { LegendItem } from "../charts/chart.js";
import { clip, clipName, textPx } from "../charts/text.js";
import { layerName, layerTime, percent, shape, time } from "../format.js";
import { READABLE_SCALE, type Sight } from "./camera.js";
import { type Box, middleOf, overlaps } from "./diagram.js";
import type { PlacedGraph } from "./use-layout.js";

const HEAT_STEPS = 5;
const PAD_PX = 7;
const CAPTION_SCALE = 0.25;
const CAPTION_ZOOM = 2.4;
const CHIP_PX = 17;
/** A node is never drawn smaller than this, so that the whole of a long network still shows its colours. */
const LEAST_NODE_PX = { width: 24, height: 1 };

type TimedLayer = LayerOutline & Pick<LayerSummary, "name" | "op" | "fused">;
/** A node of a model that cannot run. `reason` is "" unless this node is a cause. */
export type ModelNode = Pick<LayerSummary, "name" | "op"> & { reason: string };
type Layer = TimedLayer | ModelNode;

export interface SceneProps {
  graph: PlacedGraph;
  layers: readonly Layer[];
  /** By tensor. Undefined until the core has answered. */
  shapes: readonly number[][] | undefined;
  selected: number | undefined;
  /** The layers that the search finds, or undefined if there is none. */
  found: ReadonlySet<number> | undefined;
  onSelect?(layer: number): void;
}

/** An unsupported node is drawn as the slowest layer would be. */
const heatOf = (layer: Layer) => ("us" in layer ? layer.us : Number(layer.reason !== ""));
const operatorsOf = (layer: Layer) => ("fused" in layer && layer.fused) || layer.op;
const topTime = (layers: readonly Layer[]) =>
  layers.reduce((top, layer) => Math.max(top, heatOf(layer)), 0) || 1;
const heatFill = (step: number) =>
  `color-mix(in srgb, var(--c1) ${8 + (80 * step) / (HEAT_STEPS - 1)}%, var(--surface))`;

function fillOf(layer: Layer, topUs: number): string {
  const step = Math.max(Math.ceil((HEAT_STEPS * heatOf(layer)) / topUs) - 1, 0);
  return "reason" in layer && !layer.reason ? "var(--surface)" : heatFill(step);
}

export function heatLegend(layers: readonly Layer[]): LegendItem[] {
  if (layers.some((layer) => "reason" in layer)) {
    return [{ label: "unsupported", fill: heatFill(HEAT_STEPS - 1) }];
  }
  const topUs = topTime(layers);
  return Array.from({ length: HEAT_STEPS }, (_, step) => ({
    label: `≤ ${time((topUs * (step + 1)) / HEAT_STEPS)}`,
    fill: heatFill(step),
  }));
}

const rectOf = ({ left, top, right, bottom }: Box) => ({
  x: left,
  y: top,
  width: right - left,
  height: bottom - top,
});

/** The model's operators that were fused into a layer, as many as fit. */
function FusedChips({ names, width }: { names: readonly string[]; width: number }) {
  const chips = [];
  let x = PAD_PX;
  for (const [index, name] of names.entries()) {
    const rest = names.length - index;
    const fits = index === 0 || x + textPx(name) + (rest > 1 ? 46 : 10) <= width - PAD_PX;
    const text = fits ? clip(name, width - 60) : `+${rest}`;
    chips.push(
      <g key={index} transform={`translate(${x} ${PAD_PX - 1})`}>
        <rect class="operator" width={textPx(text) + 10} height={CHIP_PX} rx={4} />
        <text x={5} y={12.5}>
          {text}
        </text>
      </g>,
    );
    x += textPx(text) + 13;
    if (!fits) {
      break;
    }
  }
  return chips;
}

function LayerNode({ box, layer, index, fill }: { box: Box; layer: Layer; index: number; fill: string }) {
  const { x, y, width, height } = rectOf(box);
  const [name, fused] = [layerName(index, layer.name), operatorsOf(layer)];
  const [us, details] =
    "us" in layer
      ? [layerTime(layer), `${layer.label}\n${layerTime(layer)}, ${percent(layer.share)}`]
      : [layer.reason && "unsupported", layer.reason];
  return (
    <g transform={`translate(${x} ${y})`}>
      <title>{`${name}\n${fused}\n${details}`}</title>
      <rect class="node" width={width} height={height} rx={7} style={{ fill }} />
      <FusedChips names={fused.split("+")} width={width} />
      <text x={PAD_PX} y={height - 9}>
        {layerName(index, clipName(layer.name, width - 2 * PAD_PX - textPx(`#${index} ${us}`) - 10))}
      </text>
      <text class="end strong" x={width - PAD_PX} y={height - 9}>
        {us}
      </text>
    </g>
  );
}

function PortNode({ box, name }: { box: Box; name: string }) {
  const { x, y, width, height } = rectOf(box);
  return (
    <g>
      <title>{name}</title>
      <rect class="node port" {...rectOf(box)} rx={height / 2} />
      <text class="middle strong" x={x + width / 2} y={y + height / 2 + 4}>
        {clip(name, width - 28)}
      </text>
    </g>
  );
}

type NodesProps = SceneProps & { nodes: PlacedGraph["nodes"]; scale: number };

function NearNodes({ nodes, graph, layers, selected, found, onSelect }: NodesProps) {
  const topUs = topTime(layers);
  return nodes.map((node) => {
    if (node.layer === undefined) {
      return <PortNode key={`port ${node.port}`} box={node} name={graph.tensors[node.port]?.name ?? ""} />;
    }
    const layer = layers[node.layer] as Layer;
    return (
      <g
        key={node.layer}
        id={`node-${node.layer}`}
        class={found?.has(node.layer) === false ? "pointer faded" : "pointer"}
        role="option"
        aria-selected={node.layer === selected}
        onClick={() => onSelect?.(node.layer)}
      >
        <LayerNode box={node} layer={layer} index={node.layer} fill={fillOf(layer, topUs)} />
      </g>
    );
  });
}

function FarNodes({ nodes, layers, found, scale }: NodesProps) {
  const topUs = topTime(layers);
  const outlines = new Map<string, string>();
  // The slowest are drawn last, as nodes may share a pixel.
  const shownOf = ({ layer = -1 }: { layer?: number }) =>
    found?.has(layer) === false ? undefined : layers[layer];
  const usOf = (node: { layer?: number }) => {
    const layer = shownOf(node);
    return layer ? heatOf(layer) : -1;
  };
  for (const node of nodes.toSorted((a, b) => usOf(a) - usOf(b))) {
    const layer = shownOf(node);
    const fill = layer ? fillOf(layer, topUs) : "var(--neutral)";
    const { x, y, width, height } = rectOf(node);
    const [wide, high] = [
      Math.max(width, LEAST_NODE_PX.width / scale),
      Math.max(height, LEAST_NODE_PX.height / scale),
    ];
    const outline = `M${Math.round(x + (width - wide) / 2)} ${y}h${Math.round(wide)}v${Math.round(high)}h${-Math.round(wide)}z`;
    outlines.set(fill, (outlines.get(fill) ?? "") + outline);
  }
  return [...outlines].map(([fill, outline]) => (
    <path key={fill} class={scale > 0.1 ? "node" : ""} d={outline} style={{ fill }} />
  ));
}

/** Between near and far, a node has room only for its operators, in larger letters. */
function Captions({ nodes, graph, layers }: Omit<NodesProps, "scale">) {
  return nodes.map((node) => {
    const layer = layers[node.layer ?? -1];
    const text = layer ? operatorsOf(layer) : (graph.tensors[node.port ?? -1]?.name ?? "");
    const { x, y } = middleOf(node);
    return (
      <text key={`${x} ${y}`} class="middle" y={4} transform={`translate(${x} ${y}) scale(${CAPTION_ZOOM})`}>
        {clip(text, (node.right - node.left) / CAPTION_ZOOM - PAD_PX)}
      </text>
    );
  });
}

export function Scene({ sight, ...props }: SceneProps & { sight: Sight }) {
  const { graph, shapes, selected } = props;
  const { scale } = sight;
  const isNear = scale >= READABLE_SCALE;
  const nodes = graph.nodes.filter((node) => overlaps(node, sight));
  const edges = graph.edges.filter((edge) => overlaps(edge, sight));
  const chosen = selected === undefined ? -1 : graph.nodes.findIndex(({ layer }) => layer === selected);
  const chosenBox = graph.nodes[chosen];
  const pathOf = (some: typeof edges) => some.map(({ path }) => path).join("");
  // An edge that is shorter than a few pixels would be hidden by its nodes.
  const drawn = edges.filter(({ top, bottom }) => (bottom - top) * scale >= 2);
  const labelled =
    isNear && shapes ? edges.filter(({ label }) => label.y >= sight.top && label.y <= sight.bottom) : [];
  const Nodes = isNear ? NearNodes : FarNodes;
  const pixel = Math.max(1 / scale, 1);
  return (
    <g transform={`scale(${scale}) translate(${-sight.left} ${-sight.top})`} stroke-width={pixel}>
      <path class="edge" d={pathOf(drawn)} />
      <path
        class="edge linked"
        stroke-width={2 * pixel}
        d={pathOf(drawn.filter(({ from, to }) => from === chosen || to === chosen))}
      />
      {labelled.map(({ from, to, tensor, label }) => (
        <text key={`${from} ${to} ${tensor}`} class="soft edge-label" x={label.x} y={label.y + 4}>
          <title>{graph.tensors[tensor]?.name}</title>
          {`${shape(shapes?.[tensor] ?? [])} ${graph.tensors[tensor]?.dtype}`}
        </text>
      ))}
      <Nodes {...props} nodes={nodes} scale={scale} />
      {!isNear && scale >= CAPTION_SCALE && <Captions {...props} nodes={nodes} />}
      {chosenBox && <rect class="chosen" style={{ strokeWidth: 2 * pixel }} {...rectOf(chosenBox)} rx={7} />}
    </g>
  );
}
