/** The WebAssembly module and its memory. wasm/exports.c is the other side. */
import { AnyshapeError, type ErrorDetails } from "./error.js";
import { encodeJson } from "./json.js";

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  allocate(bytes: number): number;
  release(address: number): void;
  open_document(data: number, bytes: number, name: number, kinds: number): number;
  close_document(document: number): void;
  document_kind(document: number): number;
  ask(request: number, bytes: number, documents: number, count: number): number;
  answer_data(): number;
  answer_bytes(): number;
}

/** The bits of as_document_kind. */
export const KINDS = {
  plan: 1,
  grouping: 2,
  update_plan: 4,
  trace: 8,
  model: 16,
  json: 32,
  nodes: 64,
} as const;

/** A file, which the core parses whenever it is asked about and no longer has it. */
export interface Source {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly kinds: number;
}

const MAX_PARSED_FILES = 16;
const MAX_PARSED_BYTES = 64 << 20;
const OUT_OF_MEMORY: ErrorDetails = {
  code: "out_of_memory",
  path: "",
  message: "out of WebAssembly memory",
};

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** The core does no input or output. Of what libc imports, only the news of more memory is ever called. */
function importsOf(module: WebAssembly.Module): WebAssembly.Imports {
  const imports: WebAssembly.Imports = {};
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    const refuse = () => {
      throw new WebAssembly.RuntimeError(`the core called ${name}`);
    };
    imports[group] = {
      ...imports[group],
      [name]: name === "emscripten_notify_memory_growth" ? () => {} : refuse,
    };
  }
  return imports;
}

/**
 * Keeps the files that were used last parsed, and closes the others. So memory is bounded without the caller's
 * help, and without finalizers, which never run inside a synchronous loop.
 */
export class Core {
  readonly #exports: Exports;
  /** From the least recently used. */
  readonly #documents = new Map<Source, number>();

  private constructor(instance: WebAssembly.Instance) {
    this.#exports = instance.exports as unknown as Exports;
    this.#exports._initialize();
  }

  static async create(bytes: BufferSource): Promise<Core> {
    const module = await WebAssembly.compile(bytes);
    return new Core(await WebAssembly.instantiate(module, importsOf(module)));
  }

  get memoryBytes(): number {
    return this.#exports.memory.buffer.byteLength;
  }

  /** Validates the file, and gives the bit of its kind. */
  open(source: Source): number {
    try {
      return this.#exports.document_kind(this.#document(source));
    } finally {
      this.#trim(1);
    }
  }

  ask(request: object, sources: readonly Source[]): string {
    try {
      const documents = Uint32Array.from(sources, (source) => this.#document(source));
      const text = encoder.encode(encodeJson(request));
      const status = this.#withCopies(text, new Uint8Array(documents.buffer), (requestAt, documentsAt) =>
        this.#exports.ask(requestAt, text.length, documentsAt, documents.length),
      );
      if (status !== 0) {
        const details = this.#failure();
        const file = details.line || details.code === "invalid_trace" ? sources.at(-1)?.name : undefined;
        throw new AnyshapeError({ ...details, file });
      }
      return this.#answer();
    } finally {
      this.#trim(Math.min(sources.length, 2));
    }
  }

  #document(source: Source): number {
    const document =
      this.#documents.get(source) ??
      this.#withCopies(source.bytes, encoder.encode(`${source.name}\0`), (dataAt, nameAt) =>
        this.#exports.open_document(dataAt, source.bytes.length, nameAt, source.kinds),
      );
    if (document === 0) {
      throw new AnyshapeError({ ...this.#failure(), file: source.name });
    }
    this.#documents.delete(source);
    this.#documents.set(source, document);
    return document;
  }

  /** The newest `kept` files stay, however large. */
  #trim(kept: number): void {
    let bytes = [...this.#documents.keys()].reduce((sum, source) => sum + source.bytes.length, 0);
    for (const [source, document] of this.#documents) {
      const count = this.#documents.size;
      if (count <= kept || (count <= MAX_PARSED_FILES && bytes <= MAX_PARSED_BYTES)) {
        return;
      }
      this.#exports.close_document(document);
      this.#documents.delete(source);
      bytes -= source.bytes.length;
    }
  }

  /** The first copy is aligned to nothing, the second to 8 bytes. */
  #withCopies(
    first: Uint8Array,
    second: Uint8Array,
    call: (firstAt: number, secondAt: number) => number,
  ): number {
    const bytes = first.length + second.length;
    const secondAt = bytes < 2 ** 31 ? this.#exports.allocate(bytes) : 0;
    if (secondAt === 0) {
      throw new AnyshapeError(OUT_OF_MEMORY);
    }
    try {
      // Allocating may have replaced the buffer, so no view is ever kept.
      const memory = new Uint8Array(this.#exports.memory.buffer);
      memory.set(second, secondAt);
      memory.set(first, secondAt + second.length);
      return call(secondAt + second.length, secondAt);
    } finally {
      this.#exports.release(secondAt);
    }
  }

  #answer(): string {
    const { memory, answer_data, answer_bytes } = this.#exports;
    return decoder.decode(new Uint8Array(memory.buffer, answer_data(), answer_bytes()));
  }

  #failure(): ErrorDetails {
    const text = this.#answer();
    return text ? JSON.parse(text).error : OUT_OF_MEMORY;
  }
}
