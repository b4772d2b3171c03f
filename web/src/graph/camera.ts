/** Which part of the graph is in sight. d3-zoom reads the gestures, and the view keeps where they end. */
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import { changeView, view } from "../state/view.js";
import { type Box, middleOf, type Point } from "./diagram.js";

const MAX_SCALE = 3;
const LINE_PX = 16;
/** Below it, the text in a node cannot be read. */
export const READABLE_SCALE = 0.55;

export interface Sight extends Box {
  scale: number;
}

export class Camera {
  readonly #zoom = zoom<SVGSVGElement, unknown>();
  readonly #element: SVGSVGElement;
  readonly #graph: Box;
  /** What the view last held. */
  #saved = "";

  constructor(element: SVGSVGElement, graph: Box, onMove: (sight: Sight) => void) {
    this.#element = element;
    this.#graph = graph;
    this.#zoom
      .extent(() => [[0, 0], this.#size()])
      .scaleExtent([this.#fittingScale(), MAX_SCALE])
      .translateExtent([
        [graph.left, graph.top],
        [graph.right, graph.bottom],
      ])
      .clickDistance(4)
      .filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
      .wheelDelta(({ deltaY }: WheelEvent) => -Math.sign(deltaY) * Math.min(Math.abs(deltaY) / 50, 0.4))
      .on("zoom", () => onMove(this.sight))
      .on("end", ({ sourceEvent }: D3ZoomEvent<SVGSVGElement, unknown>) => sourceEvent && this.#save());
    select(element).call(this.#zoom);
  }

  get sight(): Sight {
    const transform = zoomTransform(this.#element);
    const [left, top] = transform.invert([0, 0]);
    const [right, bottom] = transform.invert(this.#size());
    return { left, top, right, bottom, scale: transform.k };
  }

  /** As the view has it. False if it has none, or nonsense. */
  restore(text: string): boolean {
    const [x = Number.NaN, y = Number.NaN, scale = 0] = text.split(",").map(Number);
    const isValid = Number.isFinite(x + y + scale) && scale > 0;
    if (isValid && text !== this.#saved) {
      this.#saved = text;
      this.look({ x, y }, scale);
    }
    return isValid;
  }

  /** Leaves the view as it is. */
  look({ x, y }: Point, scale: number): void {
    const [least, most] = this.#zoom.scaleExtent();
    const transform = zoomIdentity.scale(Math.min(Math.max(scale, least), most));
    select(this.#element).call(this.#zoom.transform, transform).call(this.#zoom.translateTo, x, y);
  }

  /** Moves only if the box is out of sight or too small to read. */
  reveal(box: Box): void {
    const { left, top, right, bottom, scale } = this.sight;
    const isInSight = box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom;
    if (!isInSight || scale < READABLE_SCALE) {
      this.look(middleOf(box), scale < READABLE_SCALE ? 1 : scale);
      this.#save();
    }
  }

  zoomBy(factor: number): void {
    select(this.#element).call(this.#zoom.scaleBy, factor);
    this.#save();
  }

  /** In pixels of the screen. */
  panBy(x: number, y: number): void {
    const { scale } = this.sight;
    select(this.#element).call(this.#zoom.translateBy, -x / scale, -y / scale);
    this.#save();
  }

  fit(): void {
    this.look(middleOf(this.#graph), this.#fittingScale());
    this.#save();
  }

  /** The wheel scrolls the graph, and at the graph's end the page. */
  scroll(event: WheelEvent): void {
    const before = this.sight;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PX;
    if (!event.ctrlKey && !event.metaKey) {
      this.panBy(unit * event.deltaX, unit * event.deltaY);
    }
    const { left, top } = this.sight;
    if (Math.hypot(left - before.left, top - before.top) > 0.01) {
      event.preventDefault();
    }
  }

  #size(): [number, number] {
    return [this.#element.width.baseVal.value, this.#element.height.baseVal.value];
  }

  #fittingScale(): number {
    const [width, height] = this.#size();
    const { left, top, right, bottom } = this.#graph;
    return Math.min(width / (right - left), height / (bottom - top), 1);
  }

  #save(): void {
    const { x, y } = middleOf(this.sight);
    const camera = [Math.round(x), Math.round(y), this.sight.scale.toPrecision(3)].join(",");
    this.#saved = camera;
    if (camera !== view.peek().camera) {
      changeView({ camera });
    }
  }
}
