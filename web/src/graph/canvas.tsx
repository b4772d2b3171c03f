/** The window onto a graph, which pointer and keyboard move, and the whole graph for export. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { legend } from "../charts/chart.js";
import { choices } from "../state/view.js";
import { Camera, READABLE_SCALE, type Sight } from "./camera.js";
import { middleOf, overlaps } from "./diagram.js";
import { heatLegend, Scene, type SceneProps } from "./scene.js";

export const ZOOM_STEP = 1.5;
const HEIGHT_PX = 566;
const NARROW_HEIGHT_PX = 420;
const NARROW_WIDTH_PX = 420;
const PAN_PX = 80;
const LEGEND_PX = 480;
const DIRECTIONS: Record<string, [x: number, y: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** What a key does, if anything. */
function actionOf(
  { key, shiftKey }: KeyboardEvent,
  camera: Camera,
  { layers, selected = 0, onSelect }: SceneProps,
) {
  const [x, y] = DIRECTIONS[key] ?? [0, 0];
  const select = (layer: number) => () => onSelect?.(Math.min(Math.max(layer, 0), layers.length - 1));
  if (x !== 0 || y !== 0) {
    return shiftKey || x !== 0 ? () => camera.panBy(PAN_PX * x, PAN_PX * y) : select(selected + y);
  }
  const actions: Record<string, () => void> = {
    Home: select(0),
    End: select(layers.length),
    "+": () => camera.zoomBy(ZOOM_STEP),
    "=": () => camera.zoomBy(ZOOM_STEP),
    "-": () => camera.zoomBy(1 / ZOOM_STEP),
    "0": () => camera.fit(),
  };
  return actions[key];
}

interface CanvasProps extends SceneProps {
  width: number;
  /** Gets the camera, for the buttons beside the canvas. */
  cameraRef: { current: Camera | undefined };
}

export function Canvas({ width, cameraRef, ...scene }: CanvasProps) {
  const { graph, selected, onSelect } = scene;
  const element = useRef<SVGSVGElement>(null);
  const [sight, setSight] = useState<Sight>();
  const chosen = graph.nodes.find(({ layer }) => layer !== undefined && layer === selected);
  const revealed = useRef(selected);

  useLayoutEffect(() => {
    const camera = new Camera(element.current as SVGSVGElement, graph, setSight);
    cameraRef.current = camera;
    if (!camera.restore(choices.camera.peek())) {
      camera.look(middleOf(chosen ?? graph), 1);
    }
  }, [graph, width]);

  useLayoutEffect(() => {
    if (chosen && selected !== revealed.current) {
      cameraRef.current?.reveal(chosen);
    }
    revealed.current = selected;
  }, [selected]);

  // A link or Back may bring another place in the same graph.
  useLayoutEffect(() => void cameraRef.current?.restore(choices.camera.peek()), [choices.camera.value]);

  const press = (event: KeyboardEvent) => {
    const action = cameraRef.current && actionOf(event, cameraRef.current, scene);
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  };
  // From afar nodes are no elements of their own, so a click picks the nearest.
  const pickNearest = ({ offsetX, offsetY }: MouseEvent) => {
    if (sight && sight.scale < READABLE_SCALE) {
      const [x, y] = [sight.left + offsetX / sight.scale, sight.top + offsetY / sight.scale];
      const distance = (node: (typeof graph.nodes)[number]) =>
        Math.hypot(middleOf(node).x - x, middleOf(node).y - y);
      const nearest = graph.nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best));
      cameraRef.current?.reveal(nearest);
      if (nearest.layer !== undefined) {
        onSelect?.(nearest.layer);
      }
    }
  };
  const isChosenDrawn = chosen && sight && sight.scale >= READABLE_SCALE && overlaps(chosen, sight);
  return (
    // biome-ignore lint/a11y/useAriaActivedescendantWithTabindex: in SVG the attribute is in lower case
    <svg
      ref={element}
      class="graph"
      width={width}
      height={width < NARROW_WIDTH_PX ? NARROW_HEIGHT_PX : HEIGHT_PX}
      // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: the layers are options, chosen by arrows
      role="listbox"
      tabindex={0}
      aria-label="Network"
      aria-activedescendant={isChosenDrawn ? `node-${selected}` : undefined}
      onKeyDown={press}
      onClick={pickNearest}
      onWheel={(event) => cameraRef.current?.scroll(event)}
    >
      {sight && <Scene sight={sight} {...scene} />}
    </svg>
  );
}

export function HeatKey({ width, layers }: Pick<SceneProps, "layers"> & { width: number }) {
  const key = legend(heatLegend(layers), width, 8);
  return (
    <svg width={width} height={key.bottom} role="img" aria-label="What each colour stands for">
      {key.marks}
    </svg>
  );
}

export function WholeGraph(scene: SceneProps) {
  const { left, top, right, bottom } = scene.graph;
  const width = Math.max(right - left, LEGEND_PX);
  const key = legend(heatLegend(scene.layers), width, 0);
  return (
    <svg width={width} height={key.bottom + bottom - top} role="img" aria-label="Network">
      {key.marks}
      <Scene {...scene} sight={{ left, top: top - key.bottom, right, bottom, scale: 1 }} />
    </svg>
  );
}
