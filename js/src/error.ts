export interface ErrorDetails {
  /** Such as "invalid_json", "wrong_type" or "unsupported_plan". */
  code: string;
  /** A JSON Pointer, the name of an argument or a node, or "". */
  path: string;
  message: string;
  /** From 1. Columns count Unicode code points. */
  line?: number | undefined;
  column?: number | undefined;
  /** The name that the file was opened under, if the fault is in one. */
  file?: string | undefined;
}

/** Input was refused. Nothing that was open before is affected. */
export class AnyshapeError extends Error implements ErrorDetails {
  override readonly name = "AnyshapeError";
  readonly code: string;
  readonly path: string;
  readonly line: number | undefined;
  readonly column: number | undefined;
  readonly file: string | undefined;

  constructor(details: ErrorDetails) {
    super(details.message);
    this.code = details.code;
    this.path = details.path;
    this.line = details.line;
    this.column = details.column;
    this.file = details.file;
  }

  toJSON(): ErrorDetails {
    const { code, path, message, line, column, file } = this;
    return { code, path, message, line, column, file };
  }
}
