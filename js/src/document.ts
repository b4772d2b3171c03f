import type { Core, Source } from "./core.js";
import { decodeAnswer } from "./json.js";

/** An open file. It needs no closing. */
export abstract class Document {
  readonly #core: Core;
  readonly #source: Source;

  constructor(core: Core, source: Source) {
    this.#core = core;
    this.#source = source;
  }

  /** As it was opened. */
  get name(): string {
    return this.#source.name;
  }

  protected askText(request: object, others: readonly Document[] = []): string {
    return this.#core.ask(request, [this.#source, ...others.map((other) => other.#source)]);
  }

  protected ask<Answer extends object>(request: object, others: readonly Document[] = []): Answer {
    return decodeAnswer(this.askText(request, others));
  }

  /** A new document from text that the core wrote. */
  protected derive<Derived>(
    Kind: new (core: Core, source: Source) => Derived,
    kinds: number,
    name: string,
    text: string,
  ): Derived {
    return new Kind(this.#core, { name, bytes: new TextEncoder().encode(text), kinds });
  }
}
