/** CodeMirror, set up for JSON. It is loaded only when the editor is first shown. */
import { json } from "@codemirror/lang-json";
import { ensureSyntaxTree, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import type { Fault } from "../core/client.js";

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--text)" },
  { tag: tags.string, color: "var(--accent)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--violet)" },
  { tag: tags.punctuation, color: "var(--soft)" },
]);

const THEME = EditorView.theme({
  "&": { height: "100%" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontSize: "12.5px", lineHeight: "1.55" },
  ".cm-cursor": { borderColor: "var(--text)" },
  ".cm-gutters, .cm-panels, .cm-tooltip": {
    background: "var(--surface)",
    color: "var(--soft)",
    borderColor: "var(--line)",
  },
  ".cm-activeLine, .cm-activeLineGutter": { background: "var(--wash)" },
  ".cm-selectionBackground": { background: "var(--selection) !important" },
});

/** The token at the core's place. The core counts columns in code points, and CodeMirror in UTF-16 units. */
function locate(state: EditorState, { line = 1, column = 1 }: Fault): { from: number; to: number } {
  const { from: start, text, to: end } = state.doc.line(Math.min(line, state.doc.lines));
  const from =
    start +
    Array.from(text)
      .slice(0, column - 1)
      .join("").length;
  // The editor parses lazily, and may not have reached this line.
  const token = ensureSyntaxTree(state, end, Number.POSITIVE_INFINITY)?.resolveInner(from, 1);
  const to = Math.min(token?.from === from ? Math.max(token.to, from + 1) : from + 1, end);
  return { from, to };
}

export class CodeEditor {
  readonly #view: EditorView;
  readonly #extensions: Extension;
  #isUnused = true;

  constructor(onEdit: (text: string) => void) {
    this.#extensions = [
      basicSetup,
      json(),
      lintGutter(),
      THEME,
      syntaxHighlighting(COLOURS),
      EditorView.contentAttributes.of({ "aria-label": "JSON" }),
      EditorView.updateListener.of((update) => update.docChanged && onEdit(update.state.doc.toString())),
    ];
    this.#view = new EditorView({ extensions: this.#extensions });
  }

  attach(parent: Element): void {
    parent.append(this.#view.dom);
    this.#view.requestMeasure();
  }

  /** The first text is where undoing ends. A later one can be undone. */
  setText(text: string): void {
    const { doc } = this.#view.state;
    if (this.#isUnused && doc.length === 0) {
      this.#view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
    } else if (text !== doc.toString()) {
      this.#view.dispatch({ changes: { from: 0, to: doc.length, insert: text } });
    }
    this.#isUnused &&= text === "";
  }

  /** A fault hides the warnings, which are those of an earlier text. */
  mark(fault: Fault | undefined, warnings: readonly Fault[]): void {
    const { state } = this.#view;
    const severity = fault ? "error" : "warning";
    const placed = (fault ? [fault] : warnings).filter(({ line }) => line);
    const diagnostics = placed.map(
      (problem): Diagnostic => ({ ...locate(state, problem), severity, message: problem.message }),
    );
    this.#view.dispatch(setDiagnostics(state, diagnostics));
  }

  goTo(fault: Fault): void {
    this.#view.dispatch({
      selection: { anchor: locate(this.#view.state, fault).from },
      scrollIntoView: true,
    });
    this.#view.focus();
  }
}
