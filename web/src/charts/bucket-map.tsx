/** A plan's groups: a strip for one feature and a grid for two. Further features are held at the selection. */
import type { Coverage, Feature, GroupState, PlanSummary } from "anyshape";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { compact, counted, percent, time } from "../format.js";
import { legend } from "./chart.js";
import type { Palette } from "./map-colours.js";
import { outsideBars } from "./outside-bars.js";
import { clip, textPx } from "./text.js";

/** Of one feature at a time. The window follows the selection. */
const MAX_GRID_BUCKETS = 32;
const MAX_STRIP_BUCKETS = 128;
/** Below each row of a strip. */
const LABEL_PX = 22;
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

/** The group's calls that its tuning applies to. */
export function coveredCalls({ group_calls, group_outside_calls }: Coverage, group: number): number {
  return (group_calls[group] ?? 0) - (group_outside_calls[group] ?? 0);
}

function shownBuckets(feature: Feature | undefined, selected: number, most: number): number[] {
  const count = (feature?.bounds.length ?? 0) + 1;
  const length = Math.min(count, most);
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

/** Gives the same element for a group each time, so that a change of selection draws no cell again. */
function cellDrawer(
  groups: readonly GroupState[],
  coverage: Coverage | undefined,
  palette: Palette,
  size: Pick<CellProps, "width" | "height">,
) {
  const callsOf = ({ group_id }: GroupState) => (coverage ? coveredCalls(coverage, group_id) : 0);
  const busiest = groups.reduce((most, group) => Math.max(most, callsOf(group)), 1);
  const drawn = new Map<GroupState, VNode>();
  return (group: GroupState) => {
    const calls = callsOf(group);
    const load = coverage && { calls, share: calls / coverage.calls, relative: calls / busiest };
    const cell = drawn.get(group) ?? <Cell group={group} {...size} palette={palette} load={load} />;
    drawn.set(group, cell);
    return cell;
  };
}

interface BucketMapProps {
  width: number;
  summary: PlanSummary;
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

/** Scrolls a new selection into the frame, and onto the screen if the keyboard is moving it. */
function useVisibleSelection(group: number, overflowPx: number) {
  const mark = useRef<SVGRectElement>(null);
  useLayoutEffect(() => {
    const cell = mark.current as SVGRectElement;
    const map = cell.ownerSVGElement as SVGSVGElement;
    if (document.activeElement === map) {
      cell.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (overflowPx > 0) {
      const frame = map.parentElement as HTMLElement;
      const [inner, outer] = [cell.getBoundingClientRect(), frame.getBoundingClientRect()];
      frame.scrollLeft +=
        Math.min(inner.left - outer.left - 2, 0) + Math.max(inner.right - outer.right + 2, 0);
    }
  }, [group, overflowPx]);
  return mark;
}

export function BucketMap({
  width,
  summary: { features, ranges },
  groups,
  selected,
  palette,
  coverage,
  onSelect,
}: BucketMapProps) {
  const [across, up] = features;
  const [x0 = 0, y0 = 0] = selected.bucket_indices;
  const columns = shownBuckets(across, x0, up ? MAX_GRID_BUCKETS : MAX_STRIP_BUCKETS);
  const rows = shownBuckets(up, y0, MAX_GRID_BUCKETS).reverse();
  const [left, top] = up ? [52, 20] : [0, 0];
  // A grid that is too wide scrolls, and a strip wraps.
  const lines = up ? 1 : Math.ceil(columns.length / Math.max(Math.floor(width / MIN_STRIP_CELL_PX), 1));
  const perLine = Math.ceil(columns.length / lines);
  const cellWidth = Math.max((width - left) / perLine, MIN_CELL_PX);
  const cellHeight = up ? Math.min(Math.max(330 / rows.length, 30), 68) : lines > 1 ? 60 : 76;
  const xOf = (column: number) => left + (column % perLine) * cellWidth;
  const yOf = (column: number, row: number) =>
    top + row * cellHeight + Math.floor(column / perLine) * (cellHeight + LABEL_PX);
  const bottom = yOf(columns.length - 1, rows.length);
  const right = Math.floor(left + perLine * cellWidth);
  const mark = useVisibleSelection(selected.group_id, Math.max(right - width, 0));
  const cells = groups.filter(({ bucket_indices: [x = 0, y = 0, ...others] }) => {
    const inSlice = others.every((bucket, index) => bucket === selected.bucket_indices[index + 2]);
    return inSlice && columns.includes(x) && rows.includes(y);
  });
  const placeOf = ({ bucket_indices: [x = 0, y = 0] }: GroupState) =>
    `translate(${xOf(columns.indexOf(x)) + 2} ${yOf(columns.indexOf(x), rows.indexOf(y)) + 2})`;
  const key = legend([...palette.legend, ...marksOf(cells, coverage)], width, bottom + 38);
  const outside = outsideBars(coverage, ranges, width, key.bottom);
  const size = { width: cellWidth - 4, height: cellHeight - 4 };
  const drawCell = useMemo(
    () => cellDrawer(groups, coverage, palette, size),
    [groups, coverage, palette, cellWidth, cellHeight],
  );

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
      height={outside.bottom}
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
          {drawCell(group)}
        </g>
      ))}
      <rect class="chosen" ref={mark} transform={placeOf(selected)} {...size} rx={4} />
      <g class="soft">
        {across &&
          columns.map((bucket, index) => (
            <text key={bucket} class="middle" x={xOf(index) + cellWidth / 2} y={yOf(index, rows.length) + 14}>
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
      {outside.marks}
    </svg>
  );
}
