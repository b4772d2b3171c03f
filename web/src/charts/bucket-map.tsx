/** A plan's groups: a strip for one feature and a grid for two. Further features are held at the selection. */
import type { Coverage, Feature, GroupState } from "anyshape";
import { compact, counted, percent, time } from "../format.js";
import { legend } from "./chart.js";
import type { Palette } from "./map-colours.js";
import { clip, textPx } from "./text.js";

/** Of one feature at a time. The window follows the selection. */
const MAX_SHOWN_BUCKETS = 32;
const MIN_CELL_PX = 34;
const MIN_STRIP_CELL_PX = 54;
const HATCH = "url(#hatch)";
const MOVES: Record<string, [feature: number, step: number]> = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowDown: [1, -1],
  ArrowUp: [1, 1],
};

/** The group that differs from `group` only in one feature's bucket. */
export function neighbour(groups: readonly GroupState[], group: GroupState, feature: number, bucket: number) {
  const wanted = group.bucket_indices.map((own, index) => (index === feature ? bucket : own));
  return groups.find(({ bucket_indices }) => bucket_indices.every((own, index) => own === wanted[index]));
}

export function bucketName({ bounds }: Feature, bucket: number): string {
  const bound = bounds[bucket];
  return bound === undefined ? `> ${compact(bounds.at(-1) ?? 0)}` : `≤ ${compact(bound)}`;
}

function shownBuckets(feature: Feature | undefined, selected = 0): number[] {
  const count = (feature?.bounds.length ?? 0) + 1;
  const length = Math.min(count, MAX_SHOWN_BUCKETS);
  const first = Math.min(Math.max(selected - (length >> 1), 0), count - length);
  return Array.from({ length }, (_, index) => first + index);
}

interface CellProps {
  group: GroupState;
  width: number;
  height: number;
  palette: Palette;
  /** Of the trace: the group's calls, their share, and their number beside the busiest group's. */
  load: { calls: number; share: number; relative: number } | undefined;
}

function Cell({ group, width, height, palette, load }: CellProps) {
  const { state } = group;
  const paint = state === "unreachable" ? null : palette.paint(group);
  const status = state === "tuned" ? time(group.us) : state;
  const fits = (text: string) => textPx(text) <= width - 8;
  const isTall = height >= 60;
  const lines = [paint?.text ?? "", fits(status) ? status : status.replace(/\.\d+ µs/, " µs")].filter(
    (text) => text && fits(text),
  );
  const title = [
    `Group ${group.group_id}: ${group.label}`,
    status,
    group.winner?.label,
    load && counted(load.calls, "call"),
  ];
  return (
    <>
      <title>{title.filter(Boolean).join("\n")}</title>
      <rect
        class={`cell ${state}`}
        width={width}
        height={height}
        rx={4}
        style={{ fill: paint?.fill ?? (state === "unreachable" ? HATCH : "var(--surface)") }}
      />
      {lines.slice(0, height >= 38 ? 2 : 1).map((text, row) => (
        <text key={row} x={6} y={15 + 14 * row} class={paint ? (row === 0 ? "strong" : "") : "soft"}>
          {text}
        </text>
      ))}
      {group.open && <path class="open" d={`M${width - 13} 3h10v10z`} />}
      {load && load.calls > 0 && (
        <g class="load">
          <rect x={5} y={height - 8} width={Math.max((width - 10) * load.relative, 2)} height={4} rx={2} />
          {width >= 100 || (isTall && width >= 48) ? (
            <text class={isTall ? "" : "end"} x={isTall ? 6 : width - 6} y={height - 13}>
              {percent(load.share)}
              {isTall && width >= 100 ? " of calls" : ""}
            </text>
          ) : null}
        </g>
      )}
    </>
  );
}

interface BucketMapProps {
  width: number;
  features: readonly Feature[];
  groups: readonly GroupState[];
  selected: GroupState;
  palette: Palette;
  coverage: Coverage | undefined;
  onSelect(group: GroupState): void;
}

function marksOf(cells: readonly GroupState[], coverage: Coverage | undefined) {
  const has = (state: GroupState["state"]) => cells.some((group) => group.state === state);
  return [
    has("unreachable") && { label: "unreachable", fill: HATCH },
    (has("untuned") || has("partial")) && { label: "dashed: untuned, or in part", fill: "var(--surface)" },
    cells.some((group) => group.open) && { label: "open: no upper bound", fill: "url(#corner)" },
    coverage !== undefined && { label: "the trace's calls", fill: "url(#load)" },
  ].filter((item) => item !== false);
}

function Patterns() {
  return (
    <defs>
      <pattern id="hatch" width={6} height={6} patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <line class="rule" x1={3} x2={3} y2={6} />
      </pattern>
      <pattern id="corner" width={1} height={1}>
        <path class="open" d="M2 0h9v9z" />
      </pattern>
      <pattern id="load" width={1} height={1}>
        <rect class="load" y={4} width={11} height={4} />
      </pattern>
    </defs>
  );
}

export function BucketMap({
  width,
  features,
  groups,
  selected,
  palette,
  coverage,
  onSelect,
}: BucketMapProps) {
  const [across, up] = features;
  const columns = shownBuckets(across, selected.bucket_indices[0]);
  const rows = shownBuckets(up, selected.bucket_indices[1]).reverse();
  const [left, top] = up ? [52, 20] : [0, 0];
  const cellWidth = Math.max((width - left) / columns.length, up ? MIN_CELL_PX : MIN_STRIP_CELL_PX);
  const cellHeight = up ? Math.min(Math.max(330 / rows.length, 30), 68) : 76;
  const bottom = top + rows.length * cellHeight;
  const right = Math.floor(left + columns.length * cellWidth);
  const cells = groups.filter(({ bucket_indices: [x = 0, y = 0, ...others] }) => {
    const inSlice = others.every((bucket, index) => bucket === selected.bucket_indices[index + 2]);
    return inSlice && columns.includes(x) && rows.includes(y);
  });
  const busiest = coverage?.group_calls.reduce((most, calls) => Math.max(most, calls), 1) ?? 1;
  const loadOf = ({ group_id }: GroupState) => {
    const calls = coverage?.group_calls[group_id] ?? 0;
    return coverage && { calls, share: calls / coverage.calls, relative: calls / busiest };
  };
  const placeOf = ({ bucket_indices: [x = 0, y = 0] }: GroupState) =>
    `translate(${left + columns.indexOf(x) * cellWidth + 2} ${top + rows.indexOf(y) * cellHeight + 2})`;
  const key = legend([...palette.legend, ...marksOf(cells, coverage)], width, bottom + 38);
  const size = { width: cellWidth - 4, height: cellHeight - 4 };

  function move(event: KeyboardEvent) {
    const [feature, step] = MOVES[event.key] ?? [features.length, 0];
    const bucket = selected.bucket_indices[feature];
    if (bucket !== undefined) {
      event.preventDefault();
      onSelect(neighbour(groups, selected, feature, bucket + step) ?? selected);
    }
  }

  return (
    // biome-ignore lint/a11y/useAriaActivedescendantWithTabindex: in SVG the attribute is in lower case
    <svg
      width={right}
      height={key.bottom}
      // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: the cells are options, chosen by arrows
      role="listbox"
      tabindex={0}
      aria-label="Groups"
      aria-activedescendant={`group-${selected.group_id}`}
      onKeyDown={move}
    >
      <Patterns />
      {cells.map((group) => (
        <g
          key={group.group_id}
          id={`group-${group.group_id}`}
          class="pointer"
          role="option"
          aria-selected={group === selected}
          transform={placeOf(group)}
          onClick={() => onSelect(group)}
        >
          <Cell group={group} {...size} palette={palette} load={loadOf(group)} />
        </g>
      ))}
      <rect class="chosen" transform={placeOf(selected)} {...size} rx={4} />
      <g class="soft">
        {across &&
          columns.map((bucket, index) => (
            <text key={bucket} class="middle" x={left + (index + 0.5) * cellWidth} y={bottom + 14}>
              {cellWidth < 48 ? bucketName(across, bucket).replace(" ", "") : bucketName(across, bucket)}
            </text>
          ))}
        {up &&
          rows.map((bucket, index) => (
            <text key={bucket} class="end" x={left - 5} y={top + (index + 0.5) * cellHeight + 4}>
              {bucketName(up, bucket)}
            </text>
          ))}
        {across && (
          <text class="end" x={width - 2} y={bottom + 29}>
            {clip(across.name, width - 20)} →
          </text>
        )}
        {up && <text y={11}>↑ {clip(up.name, width - 20)}</text>}
      </g>
      {key.marks}
    </svg>
  );
}
