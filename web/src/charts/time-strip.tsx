/** The network from its first layer to its last, each as wide as its share of the time. */
import type { LayerOutline } from "anyshape";
import { layerTime, percent } from "../format.js";
import { colourAt, legend } from "./chart.js";
import { clipName } from "./text.js";

const STRIP_PX = 34;

export type FamilyColours = (family: string) => string;

/** Each kernel family's share of the time, the largest first. */
function familyShares(layers: readonly LayerOutline[]): Map<string, number> {
  const shares = new Map<string, number>();
  for (const { family, share } of layers) {
    shares.set(family, (shares.get(family) ?? 0) + share);
  }
  return new Map([...shares].sort((a, b) => b[1] - a[1]));
}

/** A family keeps its colour when the size changes. New ones get the next. */
export function familyColours(firstLayers: readonly LayerOutline[]): FamilyColours {
  const seen = [...familyShares(firstLayers).keys()];
  return (family) => colourAt(seen.includes(family) ? seen.indexOf(family) : seen.push(family) - 1);
}

interface TimeStripProps {
  width: number;
  layers: readonly (LayerOutline & { name: string })[];
  colourOf: FamilyColours;
  selected: number | null;
  onSelect(layer: number): void;
}

export function TimeStrip({ width, layers, colourOf, selected, onSelect }: TimeStripProps) {
  const shares = familyShares(layers);
  let end = 1;
  const spans = layers.map((layer, index) => {
    const span = { layer, index, x: end, width: layer.share * (width - 2) };
    end += span.width;
    return span;
  });
  const items = [...shares].map(([family, share]) => ({
    label: `${family} ${percent(share)}`,
    fill: colourOf(family),
  }));
  const key = legend(items, width, STRIP_PX + 12);
  const chosen = spans[selected ?? -1];
  const spanAt = (event: MouseEvent) => {
    const x = event.clientX - (event.currentTarget as Element).getBoundingClientRect().left;
    return spans.findLast((span) => span.x <= x);
  };
  // One path for each family, on whole pixels, as a thousand elements would be slow to repaint during a drag.
  const outlines = new Map<string, string>();
  for (const span of spans) {
    const [left, right] = [Math.round(span.x), Math.round(span.x + span.width)];
    const gap = Number(right - left > 3);
    const box = right > left ? `M${left} 2H${right - gap}v${STRIP_PX}H${left}z` : "";
    outlines.set(span.layer.family, (outlines.get(span.layer.family) ?? "") + box);
  }
  const name = (event: MouseEvent) => {
    const layer = spanAt(event)?.layer;
    const title = (event.currentTarget as Element).querySelector("title") as Element;
    title.textContent = layer ? `${layer.name}: ${layerTime(layer)}, ${percent(layer.share)}` : "";
  };
  return (
    <svg width={width} height={key.bottom} role="img" aria-label="Each layer's share of the time">
      <g class="pointer" onPointerDown={(event) => onSelect(spanAt(event)?.index ?? 0)} onPointerMove={name}>
        <title />
        {[...outlines].map(([family, outline]) => (
          <path key={family} d={outline} shape-rendering="crispEdges" style={{ fill: colourOf(family) }} />
        ))}
        {spans
          .filter((span) => span.width > 56)
          .map(({ layer, index, x, width }) => (
            <text key={index} x={x + 6} y={STRIP_PX / 2 + 6}>
              {clipName(layer.name, width - 12)}
            </text>
          ))}
      </g>
      {chosen && (
        <rect
          class="chosen"
          x={chosen.x}
          y={1}
          width={Math.max(chosen.width - 1, 1)}
          height={STRIP_PX + 2}
          rx={2}
        />
      )}
      {key.marks}
    </svg>
  );
}
